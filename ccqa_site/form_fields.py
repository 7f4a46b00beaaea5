from django import template
from django.forms import BoundField

register = template.Library()


@register.filter
def unremembered(field: BoundField) -> str:
    """A browser keeps what is typed in a line of text, and offers it to the next person at the workstation."""
    if field.widget_type == "text" and "autocomplete" not in field.field.widget.attrs:
        return field.as_widget(attrs={"autocomplete": "off"})
    return str(field)
