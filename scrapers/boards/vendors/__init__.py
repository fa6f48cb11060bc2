"""The built-in boards, a module for each vendor."""

from scrapers.boards.base import Board
from scrapers.boards.feed import Feed
from scrapers.boards.vendors.adp import ADPWorkforceNow
from scrapers.boards.vendors.adp_myjobs import ADPMyJobs
from scrapers.boards.vendors.ashby import Ashby
from scrapers.boards.vendors.avature import Avature
from scrapers.boards.vendors.bamboohr import BambooHR
from scrapers.boards.vendors.breezy import Breezy
from scrapers.boards.vendors.comeet import Comeet
from scrapers.boards.vendors.dayforce import Dayforce
from scrapers.boards.vendors.deel import Deel
from scrapers.boards.vendors.dvinci import DVinci
from scrapers.boards.vendors.eightfold import Eightfold
from scrapers.boards.vendors.gem import Gem
from scrapers.boards.vendors.greenhouse import Greenhouse
from scrapers.boards.vendors.homerun import Homerun
from scrapers.boards.vendors.icims import ICIMS
from scrapers.boards.vendors.jazzhr import JazzHR
from scrapers.boards.vendors.jibe import Jibe
from scrapers.boards.vendors.jobvite import Jobvite
from scrapers.boards.vendors.join import Join
from scrapers.boards.vendors.lever import Lever
from scrapers.boards.vendors.oracle import Oracle
from scrapers.boards.vendors.paylocity import Paylocity
from scrapers.boards.vendors.personio import Personio
from scrapers.boards.vendors.phenom import Phenom
from scrapers.boards.vendors.pinpoint import Pinpoint
from scrapers.boards.vendors.recruitee import Recruitee
from scrapers.boards.vendors.rippling import Rippling
from scrapers.boards.vendors.smartrecruiters import SmartRecruiters
from scrapers.boards.vendors.successfactors import SuccessFactors
from scrapers.boards.vendors.successfactors_legacy import SuccessFactorsLegacy
from scrapers.boards.vendors.teamtailor import Teamtailor
from scrapers.boards.vendors.workable import Workable
from scrapers.boards.vendors.workable_jobs import WorkableJobs
from scrapers.boards.vendors.workday import Workday

BUILT_IN: tuple[type[Board], ...] = (
    ADPWorkforceNow,
    ADPMyJobs,
    Ashby,
    Avature,
    BambooHR,
    Breezy,
    Comeet,
    Dayforce,
    Deel,
    DVinci,
    Eightfold,
    Feed,
    Gem,
    Greenhouse,
    Homerun,
    ICIMS,
    JazzHR,
    Jibe,
    Jobvite,
    Join,
    Lever,
    Oracle,
    Paylocity,
    Personio,
    Phenom,
    Pinpoint,
    Recruitee,
    Rippling,
    SmartRecruiters,
    SuccessFactors,
    SuccessFactorsLegacy,
    Teamtailor,
    Workable,
    WorkableJobs,
    Workday,
)
