"""The `[keep]` rules, as plain functions."""

from pathlib import Path

import pytest

from scrapers.keep import Keep
from scrapers.posting import Posting
from supervisor import ConfigError
from supervisor.config.settings import convert


def rules(**table):
    return convert(table, Keep, place="jobs.a.keep", folder=Path())


def job(title="Cook", countries=(), remote=None):
    return Posting("k", title, "u", countries=countries, remote=remote)


@pytest.mark.parametrize(
    ("phrase", "matches", "misses"),
    [
        ("backend", ["BACKEND Dev", "Back-End", "Back End (m/w/d)", "Sr.Backend"], ["Backends"]),
        ("back-end", ["Backend", "Back‑end", "Ｂａｃｋｅｎｄ"], ["Back office, front end"]),
        ("intern", ["Intern", "Intern/Trainee", "dev_intern"], ["Internal", "International"]),
        ("java", ["Java/Kotlin", "Java开发工程师", "Java+Spring"], ["JavaScript"]),
        ("C", ["C Developer", "C/C++"], ["C++ Developer", "C# Developer", "Cook"]),
        ("c++", ["C/C++", "C++17 Developer", "(C++)"], ["C Developer", "C#"]),
        ("C#", ["C#/.NET", "c♯ dev"], ["C++", "C"]),
        (".NET", [".Net Developer", "ASP.NET", "C#.NET"], ["Net Zero Analyst", "Network"]),
        ("node.js", ["NodeJS", "Node.js", "Node JS"], ["Node"]),
        ("staff", ["Staff+ Engineer"], ["Staffing"]),
        ("developpeur", ["Développeur", "DE\u0301VELOPPEUR"], ["Développeuse"]),
        ("Straßenbau", ["STRASSENBAU"], ["Straße"]),
        ("główny", ["GLOWNY ksiegowy"], []),
        ("yazılım", ["YAZILIM MÜHENDİSİ"], []),
        ("разработчик", ["Python-РАЗРАБОТЧИК"], ["разработчики"]),
        ("后端", ["高级后端工程师"], ["前端工程师"]),
        ("バックエンド", ["シニアバックエンドエンジニア", "ﾊﾞｯｸｴﾝﾄﾞ"], ["パックエンド"]),
        ("백엔드", ["백엔드개발자"], ["프론트엔드"]),
        ("काम", ["घर का काम"], ["कामगार", "कम"]),
        ("data engineer", ["Data-Engineer"], ["Data Science Engineer", "Engineer, Data"]),
    ],
)
def test_titles_match_by_whole_words(phrase, matches, misses):
    titles = [*matches, *misses]
    assert [title for title in titles if rules(titles=[phrase]).wants(job(title))] == matches
    assert [title for title in titles if rules(not_titles=[phrase]).wants(job(title))] == misses


@pytest.mark.parametrize(
    "given", [["Germany", "UK"], [" de ", "GBR"], ["Deutschland", "england"], "germany, U.K."]
)
def test_countries_as_users_type_them(given):
    keep = rules(countries=given)
    places = [("DE",), ("GB",), ("US", "DE"), ("AT",)]
    assert [keep.wants(job(countries=codes)) for codes in places] == [True, True, True, False]


@pytest.mark.parametrize(
    ("table", "wanted"),
    [
        ({}, "berlin unknown remote-de remote-unknown"),
        ({"unknown_country": "drop"}, "berlin remote-de"),
        ({"remote": "anywhere"}, "berlin unknown remote-de remote-us remote-unknown"),
        (
            {"remote": "Anywhere", "unknown_country": "drop"},
            "berlin remote-de remote-us remote-unknown",
        ),
        ({"remote": "only"}, "remote-de remote-unknown"),
        ({"remote": "drop"}, "berlin unknown"),
    ],
)
def test_unknown_countries_and_remote_jobs(table, wanted):
    jobs = [
        *(job("berlin", ("DE",)), job("boston", ("US",), False), job("unknown")),
        *(job("remote-de", ("DE",), True), job("remote-us", ("US",), True)),
        job("remote-unknown", (), True),
    ]
    keep = rules(countries="Germany", **table)
    assert " ".join(posting.title for posting in jobs if keep.wants(posting)) == wanted


def test_the_reasons_and_what_details_could_change():
    keep = rules(titles="go, backend", not_titles="intern", countries="DE", unknown_country="drop")
    assert keep.explain(job("Go Developer", ("DE",))) == (
        'the title has "go"; the title has none of not_titles; it is in DE'
    )
    assert keep.explain(job("Go Intern", ("US",))) == (
        'the title has "intern", of not_titles; it is in US, outside countries'
    )
    assert [keep.may_want(job(title)) for title in ("Go", "Cook")] == [True, False]
    assert not keep.may_want(job("Go", ("US",)))
    only = rules(remote="only")
    assert [only.may_want(job("Go", remote=flag)) for flag in (None, False)] == [True, False]
    assert rules().wants(job()) and rules().explain(job()) == "no rule applies"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"countries": ["Germny"]}, '"Germny" is no country'),
        ({"countries": ["Germany", "Remote"]}, "see the key `remote`"),
        ({"titles": ["--"]}, "no word to look for"),
        ({"not_titles": ["intern*"]}, "whole words"),
        ({"title": ["a"]}, 'did you mean "titles"'),
        ({"remote": "yes"}, "not one of by_country, anywhere"),
    ],
)
def test_a_rule_that_could_never_work_is_refused(table, message):
    with pytest.raises(ConfigError, match=message):
        rules(**table)
