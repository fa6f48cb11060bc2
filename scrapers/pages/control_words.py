"""The labels of the controls that turn or extend a list, and the phrases for "no openings".

All patterns expect lower case.
"""

import re

from scrapers.pages.words import JOBS, any_of

_JOBS = JOBS.pattern.replace(r"\b", "")

NO_JOBS = re.compile(
    any_of(rf"""
    \b(?:no|0)_(?:(?:current|open|available|active|job|new|vacant|career)_){{0,3}}{_JOBS}\b
    (?:not|n['’]t)_(?:\w+_){{0,2}}any_(?:\w+_){{0,3}}{_JOBS} not_(?:\w+_)?(?:hiring|recruiting)
    \bno_(?:(?:current|open|active)_)?job_(?:postings|listings) \bno_open_(?:position|role)\b
    (?:not|n['’]t)_(?:currently_)?have_(?:open|current)_{_JOBS}
    all_(?:\w+_){{0,2}}{_JOBS}_(?:\w+_){{1,2}}filled \bno_vacancy aucune?_(?:offre|poste)
    keine_(?:\w+_){{0,2}}(?:{_JOBS}|vakanzen|positionen) pas_d(?:['’]offre|e_poste)
    \b(?:no_(?:hay|tenemos)|não_(?:há|temos)|non_ci_sono|geen|inga|ingen)_(?:\w+_){{0,2}}{_JOBS}
    nessuna_posizione ei_(?:ole_)?avoimia brak_(?:\w+_)?ofert нет_(?:\w+_)?вакансий вакансий_нет
    募集(?:は|を)?(?:して|行って)(?:おり|い)ません (?:求人|職種|ポジション)はありません
    [暂暫][无無]\w{{0,4}}[职職]
    """)
)
NEXT = re.compile(
    any_of(r"""
    next(?:_page|_\d+|_results|_jobs)? (?:go_to|view)_(?:the_)?next_page older(?:_\w+)? weiter vor
    (?:zur_)?nächsten?(?:_seite)? (?:page_)?suivante? (?:página_)?siguiente próxim[ao](?:_página)?
    seguinte (?:pagina_)?successiv[ao] avanti volgende(?:_pagina)? nästa(?:_sida)? næste neste
    seuraava następna(?:_strona)? dalej další sonraki далее следующая впер[её]д 次へ 次のページ
    下一?[页頁] 다음 التالي הבא
    """)
)
MORE = re.compile(
    any_of(rf"""
    (?:load|show|view|see|display)_(?:\d+_)?more(?:_(?:{_JOBS}|results))? more_(?:{_JOBS}|results)
    (?:mehr|weitere)(?:_\w+)?_(?:laden|anzeigen) (?:mehr|weitere)_{_JOBS}
    (?:voir|charger|afficher)_plus.* (?:load|show|view)_(?:the_)?next_\d+(?:_\w+)?
    plus_d['’]offres (?:cargar|mostrar|ver|carregar)_m(?:ás|ais)(?:_\w+)? (?:carica|mostra)_altr.*
    (?:laad|toon)_meer.* meer_(?:laden|vacatures|tonen) (?:visa|ladda|vis)_fler.*
    (?:pokaż|załaduj)_więcej (?:показать|загрузить)_ещ[её] もっと見る さらに表示 (?:加载|載入)更多
    더_?보기 näytä_lisää lataa_lisää (?:načíst|zobrazit)_(?:další|více).*
    daha_fazla_(?:göster|yükle) (?:φόρτωση|εμφάνιση)_περισσ\w+ (?:indlæs|last_inn)_flere.*
    több_betöltése
    """)
)
SHOW_ALL = re.compile(rf"(?:show|view|see|load) all (?:\w+ )?{_JOBS}|alle {_JOBS} anzeigen")
# These name no jobs, so they count only right after the list.
ALL = re.compile(
    r"(?:(?:show|view|see|browse) all|alle (?:anzeigen|ansehen)|voir tout|ver tod[oa]s)\W*"
)
ALL_OR_MORE = re.compile(rf"{ALL.pattern}|(?:more|mehr)\W*")


def turns_page(text: str) -> bool:
    return bool(NEXT.fullmatch(text.strip("›»→> ")) or MORE.fullmatch(text))
