"""From a record and a question to a drafted answer with its evidence. Nothing here imports Django."""
