"""The fields of an ensemble job that concern its classifier."""

from engplvm.specs.common import CommonSpec


class ClassificationSpec(CommonSpec):
    pass
