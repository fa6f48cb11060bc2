"""The built-in boards, a module for each vendor."""

from scrapers.boards.base import Board
from scrapers.boards.vendors.ashby import Ashby
from scrapers.boards.vendors.bamboohr import BambooHR
from scrapers.boards.vendors.greenhouse import Greenhouse
from scrapers.boards.vendors.lever import Lever
from scrapers.boards.vendors.personio import Personio
from scrapers.boards.vendors.recruitee import Recruitee
from scrapers.boards.vendors.smartrecruiters import SmartRecruiters
from scrapers.boards.vendors.teamtailor import Teamtailor
from scrapers.boards.vendors.workable import Workable
from scrapers.boards.vendors.workday import Workday

BUILT_IN: tuple[type[Board], ...] = (
    Ashby,
    BambooHR,
    Greenhouse,
    Lever,
    Personio,
    Recruitee,
    SmartRecruiters,
    Teamtailor,
    Workable,
    Workday,
)
