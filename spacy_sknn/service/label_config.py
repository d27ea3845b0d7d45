"""Label Studio's labelling config: which field of a task is the text, and which labels it may have."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from xml.etree import ElementTree

from .bodies import Refusal


class LabelConfig(NamedTuple):
    """The first `Text` tag that has `Labels` tags, and their labels."""

    text_name: str
    field: str  # The text's key in a task's data. Dots lead into nested objects.
    controls: Mapping[str, str]  # For each label, the name of its `Labels` tag.

    @classmethod
    def parse(cls, xml: str) -> "LabelConfig":
        """Read a config, or raise Refusal if it offers no labels for spans of a task's own text."""
        if "<!DOCTYPE" in xml:  # Without one there are no entities to expand or to fetch.
            raise Refusal("the labelling config may not have a DOCTYPE.")
        try:
            root = ElementTree.fromstring(xml)
        except ElementTree.ParseError as error:
            raise Refusal(f"the labelling config is not XML: {error}.") from None
        for text in root.iter("Text"):
            name = text.get("name", "")
            controls = {
                label.get("alias") or label.get("value", ""): labels.get("name", "")
                for labels in root.iter("Labels")
                if name in labels.get("toName", "").split(",")
                for label in labels.iter("Label")
            }
            if not controls:
                continue
            if text.get("valueType", "").lower() == "url" or not text.get("value", "").startswith("$"):
                raise Refusal('the Text tag must name a field that holds the text, as in value="$text".')
            return cls(name, text.attrib["value"][1:], controls)
        raise Refusal("the labelling config needs a Text tag, and a Labels tag with a Label for it.")

    def text_of(self, data: Mapping[str, Any]) -> str | None:
        """Return the text in a task's data, or None if it has none. An address is text like any other."""
        value: Any = data
        for key in [self.field] if self.field in data else self.field.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, str) else None
