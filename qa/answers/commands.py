from patients.commands import SiteCommand
from qa.catalog.data import CatalogError
from qa.engine.errors import EngineError


class ModelCommand(SiteCommand):
    expected_errors = (*SiteCommand.expected_errors, EngineError, CatalogError)
