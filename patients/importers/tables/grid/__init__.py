"""A sheet of cells, from a workbook or a page, as a table."""

from patients.importers.tables.grid.pages import banner_lines, html_table
from patients.importers.tables.grid.rows import table_of
from patients.importers.tables.grid.sheet import Merge, Sheet

__all__ = ["Merge", "Sheet", "banner_lines", "html_table", "table_of"]
