"""A tall table of numbers with the linear basis, whose one pass serves both to standardise and to decompose."""

from bayescompare.algebra.rows import in_range
from bayescompare.data.dataset import Dataset
from bayescompare.model.basis import LINEAR
from bayescompare.model.blocks import Expanded
from bayescompare.model.design import MOST_GROUPS, Design
from bayescompare.model.model import Model
from bayescompare.model.moments import Products


def plain_products(model: Model, data: Dataset) -> Products | None:
    """Those of the features as they were given, if Φ will be just those features, standardised or not."""
    inputs = data.inputs
    if model.formula or model.terms != LINEAR or model.intercept != "free" or inputs.text or inputs.weights is not None:
        return None
    rows, width = inputs.numeric.shape
    if not 0 < width < rows - 1 or width > MOST_GROUPS:  # a larger table may be refused, and should be so at once
        return None
    products = Products.of(inputs.numeric, data.t)
    return products if in_range(products.gram.diagonal()) else None


def products_for(design: Design, data: Dataset, products: Products) -> Products:
    """The same of Φ, which lacks the constant features."""
    (block,) = design.blocks
    assert isinstance(block, Expanded)
    if design.constant_features:
        constant = set(design.constant_features)
        products = products.take([at for at, name in enumerate(data.inputs.numeric_names) if name not in constant])
    return products.standardised(block.centre, block.scale)
