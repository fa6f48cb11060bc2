from tests.scrapers.boards import mock_apis, mock_sites  # noqa: F401  (they fill mocks.MOCKS)
