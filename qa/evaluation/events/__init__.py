"""How well a model finds the events of a disease's course, and the labels that people's decisions make."""
