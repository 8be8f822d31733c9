"""The one masker: which text is a secret, so that no message or report prints it."""

from raywright.masking.in_data import SPEC, mask_message, mask_value
from raywright.masking.in_source import mask_line
from raywright.masking.in_text import MASK, is_secret_name, mask_text

__all__ = ["MASK", "SPEC", "is_secret_name", "mask_line", "mask_message", "mask_text", "mask_value"]
