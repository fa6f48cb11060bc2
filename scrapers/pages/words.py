"""The vocabulary of career pages in many languages: jobs, roles, places and labels.

No list is complete, and none decides alone that a list holds jobs: each adds to the evidence of
the page's structure. All patterns expect lower case.
"""

import re
from functools import lru_cache


def any_of(words: str) -> str:
    """Alternatives are separated by white space, and `_` stands for a space inside one."""
    return "(?:" + "|".join(words.split()).replace("_", " ") + ")"


def _set(words: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for word in words.split())


# The languages whose lists of jobs can be expected to have some of these words.
BEST_KNOWN_LANGUAGES = _set("en de fr es")
WORD = re.compile(r"[^\W\d_]+")

_JOB = any_of("""
    job vacan[ct] vacature opening (?<![a-z])(?:open)?position (?<![a-z])roles?(?![a-z]) posting
    requisition opportunit (?<![a-z])stellen? vakan[csz] ausschreibung emploi offres?(?![a-z])
    (?<![a-z])postes?(?![a-z]) empleo ofert[ayę] offert[ae] vagas?(?![a-z]) posizion stilling
    tj[aä]nst ty[oö]paik pozic (?<![a-z])[aá]ll[aá]s lowongan viec-lam is-ilan ваканс 求人 募集
    职位 職位 職缺 岗位 공고 وظائف وظيفة משרות
""")
JOB = re.compile(_JOB)
JOB_BOX = re.compile(
    r"(?:job|vacanc|vacatur|opening|stellen)\w*-?(?:list|item|card|offer|post|row|s\b)"
)
CAREER = re.compile(
    any_of("""
    career karrier karri[aä]r carri[eè]re carrer[a] carreira karier kariyer cariere recruit recrut
    rekry hiring employment join work-?(?:with|for|at) werken-?bij trabaj trabalh lavor rejoindre
    (?<![a-z])pra[cć][aey] rabota saiyo zhaopin tuyen-dung карьер работа 採用 招聘 徵才 채용
    """)
)
# Whole parts of an address or a class name.
EDITORIAL = _set("""
    blog blogs news newsroom article articles press presse story stories insights event events
    podcast podcasts webinar webinars magazine magazin aktuelles actualites noticias nieuws nyheter
    resources product products produkte shop solutions services leistungen customers case author
    people leadership testimonial testimonials profile profiles interview interviews advice tips
    docs help support faq wiki course courses video videos watch projects portfolio bio bios
""")
TAXONOMY = _set("""
    category categories kategorie categorie categoria tag tags department departments team teams
    location locations standort standorte office offices city country area areas bereich bereiche
    filter sort lang language type discipline
""")

_ROLES = _set("""
    accountant administrator adviser advisor advocate agent aide analyst animator apprentice
    architect artist assembler assistant associate attendant attorney auditor baker banker barista
    bartender bookkeeper builder buyer caregiver carer carpenter cashier ceo cfo chef chief cleaner
    clerk coach concierge consultant controller cook coo coordinator copywriter counsel counselor
    courier cto curator dentist designer developer director dishwasher dispatcher driver economist
    editor educator electrician engineer estimator executive expert fellow fitter foreman gardener
    generalist guard handler head host housekeeper inspector installer instructor intern internship
    janitor journalist junior laborer labourer lawyer lead leader lecturer librarian machinist
    manager marketer mechanic midwife nurse officer operative operator owner packer painter
    paralegal pharmacist physician picker pilot planner plumber postdoc practitioner president
    principal producer professor programmer receptionist recruiter rep representative researcher rn
    secretary senior server specialist sr sre strategist superintendent supervisor surveyor teacher
    technician teller tester trainee trainer tutor underwriter veterinarian vp waiter welder worker
    writer azubi ausbildung praktikum aushilfe koch alternance alternant stagiaire chargé chargée
    responsable ingénieur ingénieure développeur développeuse technicien technicienne comptable
    directeur conseiller vendeur gestionnaire opérateur conducteur infirmier infirmière acheteur
    ingeniero ingeniera desarrollador técnico técnica analista gerente jefe especialista auxiliar
    asistente becario operario vendedor consultor coordinador diseñador engenheiro desenvolvedor
    assistente estagiário estágio coordenador operador ingegnere sviluppatore responsabile addetto
    impiegato tecnico operaio progettista specjalista inżynier kierownik programista asystent
    pracownik geselle leitung ambassador chemist cmo cofounder evangelist fabricator facilitator
    millwright physicist salesperson sdr statistician toolmaker
    mühendisi uzmanı müdürü vývojář mérnök fejlesztő munkatárs inginer
""")
# Languages that compound or inflect their words, or write no spaces.
_ROLE_ENDINGS = tuple(
    _set("""
    entwickler leiter mitarbeiter berater ingenieur techniker arbeiter kraft kaufmann kauffrau
    referent assistent student praktikant meister fahrer mechaniker troniker informatiker
    elektriker pfleger erzieher planer arzt ärzt konstrukteur disponent
    angestellte angestellter fachwirt jurist anwalt architekt therapeut lehrer prüfer installateur
    monteur helfer halter käufer manager medewerker ontwikkelaar adviseur leider kundige chauffeur
    utvecklare ingenjör ledare chef säljare konsult udvikler utvikler ingeniør leder medarbe[ji]der
    rådgiver kehittäjä päällikkö asiantuntija insinööri suunnittelija ologist scientist therapist
    specialist spezialist инженер разработчик менеджер специалист аналитик руководитель розробник
    """)
)
_ROLE_INSIDE = re.compile(
    any_of("""
    エンジニア デザイナー マネージャー スタッフ 担当 [業務合術]職 工程[师師] 经理 經理 专员 專員
    主管 助理 [实實][习習]生 [设設][计計][师師] 总监 개발자 엔지니어 매니저 디자이너 담당 مهندس مدير
    מהנדס מנהל
    """)
)
# (m/w/d), H/F and their like.
GENDERS = re.compile(r"\b[mwfhdxvk] ?[/|] ?[mwfhdxvkž]\b|all genders|\(gn\*?\)|[*:]in\b")


def names_remote(place: str | None) -> bool:
    return bool(REMOTE.search((place or "").lower()))


def names_role(text: str) -> bool:
    return len(text) <= 200 and _names_role(text)


@lru_cache(maxsize=2048)
def _names_role(text: str) -> bool:
    words = WORD.findall(text)
    return (
        not _ROLES.isdisjoint(words)
        or any(word.removesuffix("in").endswith(_ROLE_ENDINGS) for word in words)
        or bool(GENDERS.search(text) or (not text.isascii() and _ROLE_INSIDE.search(text)))
    )


_APPLY = any_of(r"""
    apply bewerben postule[rz] candidater candidatar(?:-se)? candidati aplicar? postular(?:se)?
    inscr[ií]b[ei]\w* solliciteer solliciteren ansök ansøg søk hae aplikuj başvur откликнуться
    応募\w* 申请\w* 申請\w* \w*應徵 지원하기
""")
APPLY = re.compile(rf"\b{_APPLY}\b")
_FILLER = any_of("""
    now here online today for to this the a job jobs role position posting opening vacancy offer
    description details? more full and & / out info information us jetzt hier zur zum die stelle
    stellenanzeige stellenangebot anzeige mehr le la l['’]offre de en plus más mais di più oferta
    vaga ofertę informací lisää ahora ora maintenant nu meer mer mere vacature direct
    teraz więcej pdf
""")
_VERB = any_of(rf"""
    {_APPLY} view see read learn find show open explore discover download more details? share save
    ansehen anzeigen erfahren weiterlesen mehr zur zum voir savoir lire découvrir détails? ver leer
    saber saiba detalles detalhes scopri leggi dettagli bekijk lees läs læs les lue zobacz
    szczegóły více περισσότερα incele részletek подробнее 詳細\w* 详情 查看\w* 查閱 자세히
""")
# A whole text that only tells the reader to click.
_CHANNEL = r"(?:via|per|by|through|with|über|par|por) [\w-]+"  # as in "Apply by e-mail"
ACTION = re.compile(
    rf"\W*(?:{_FILLER} ){{0,3}}{_VERB}(?: (?:{_FILLER}|{_VERB})){{0,4}}\W*"
    rf"|\W*(?:{_FILLER} )?(?:{_CHANNEL} {_APPLY}|{_APPLY}(?: now)? {_CHANNEL})\W*"
)
BADGE = _set("new new! neu nouveau nuevo nieuw ny hot featured urgent top closing_soon")
TERMS = re.compile(
    r"\b"
    + any_of(r"""
    (?:full|part)[-_]?time permanent temporary contract fixed[-_]term freelance hybride? on-?site
    vollzeit teilzeit festanstellung (?:un)?befristet cdi cdd temps_(?:plein|partiel) h[ií]brido
    tiempo_(?:completo|parcial) jornada_\w+ tempo_(?:pieno|integral|indeterminato) voltijd deeltijd
    heltid deltid fuldtid kokoaikainen \w+_etat полная_занятость 正社員 契約社員 全职 全職 兼职
    정규직
    """)
    + r"\b"
)
REMOTE = re.compile(r"\b(?:remot[eo]|zdaln\w+|удал[её]нн?\w+)\b|full télétravail|リモート|远程")
PLACE_LABEL = re.compile(
    any_of(r"""
    locat locali[sztcd] \bcity \bplace\b(?!-) \bcountry \boffices?\b \bregion standort \bort\b
    (?:arbeits|einsatz|dienst)ort \blieu \bville\b ubicaci ciudad \blocal\b cidade \bsede\b luogo
    plaats \bsted\b arbeidssted sijainti lokali[sz]a miejsce \bmiasto город 勤務地 地[点點区區]
    근무지 map-?(?:marker|pin)
    """)
)
DEPARTMENT_LABEL = re.compile(
    any_of(r"""
    d[eé]part[ae]?ment \bdept \bteam\b categor catégor kategor division function abteilung bereich
    afdeling avdel \b[aá]rea\b отдел 部[門门署] [類类][別别] 부서
    """)
)
TITLE_LABEL = re.compile(
    any_of(r"""
    tit[lr]e titel t[ií]tulo titolo headline heading \bname\b \bposition\b(?!-(?:rel|abs|st))
    \brole\b \bposte\b puesto bezeichnung \bstelle\b functie stanowisko должность 名[稱称] 職種
    """)
)
REGIONS = _set("europe americas asia emea apac latam dach nordics")
PLACES = (
    _set("""
    amsterdam athens atlanta austin bangalore bangkok barcelona beijing bengaluru berlin bogotá
    boston bremen bristol brussels bucharest budapest cambridge chicago cologne copenhagen dallas
    delhi denver dresden dubai dublin düsseldorf edinburgh frankfurt geneva hamburg hannover
    helsinki hong_kong houston hyderabad istanbul jakarta köln kraków kyiv lagos leeds leipzig
    lisboa lisbon london los_angeles lyon madrid manchester melbourne miami milan milano montreal
    mumbai munich münchen nairobi new_york new_york_city nyc oslo paris porto prague praha pune roma
    rome rotterdam san_francisco são_paulo seattle seoul shanghai singapore stockholm stuttgart
    sydney taipei tallinn tel_aviv tokyo toronto utrecht vancouver vienna warsaw warszawa wien
    zurich zürich argentina australia austria belgium brazil canada china denmark deutschland españa
    finland france germany india ireland israel italia italy japan mexico nederland netherlands
    norway österreich poland portugal schweiz spain sweden switzerland uk united_kingdom
    united_states us usa worldwide anywhere remote remote_first fully_remote alabama alaska arizona
    arkansas california colorado connecticut florida georgia idaho illinois indiana iowa kansas
    kentucky louisiana maine maryland massachusetts michigan minnesota missouri montana nebraska
    nevada new_jersey new_mexico north_carolina ohio oklahoma oregon pennsylvania south_carolina
    tennessee texas utah virginia washington wisconsin ontario quebec alberta british_columbia
""")
    | REGIONS
)
CAPTIONS = _set("""
    location locations job_location standort ort einsatzort lieu ubicación locatie 勤務地 department
    team category abteilung bereich title job_title position posted date_posted closing_date
""")
ADDRESSES_READER = re.compile(
    r"\b(?:your?|we|our|my|is|are|wir|unsere?|deine?|ihre?|nous|notre|votre)\b|[“”@]|^become"
)
JOB_AD_SECTION = re.compile(
    any_of(r"""
    (?:key_|main_|job_|role_)?(?:responsibilities|requirements|qualifications|description|summary)
    about_(?:the|this)_(?:role|job|position) what_you(?:['’]ll|_will)_(?:do|be_doing|bring)
    your_(?:tasks|profile|responsibilities) vos_missions profil_recherché
    reports?_to reporting_to (?:deine_|ihre_)?aufgaben (?:dein_|ihr_)?profil\b anforderungen
    """)
)
_JOBS = any_of(r"""
    jobs positions roles openings vacancies opportunities stellen\w* jobangebote offres postes
    emplois ofertas vacantes empleos vagas posizioni offerte vacatures jobb tjänster stillinger
    työpaikat oferty pozice místa θέσεις pozisyonlar állások вакансии
    求人\w* 募集\w* 职位 職缺 채용공고
""")
JOBS = re.compile(rf"\b{_JOBS}\b")
OPENINGS = re.compile(
    rf"\b{_JOBS}\b|hiring(?! (?:process|journey|manager|team))|wir suchen"
    r"|^(?!wh[ao]).{0,30}looking for|recrutons|buscamos|zoeken|募集|职位|職缺|求人"
)
JOIN_US = re.compile(r"work with us|join (?:us|our team|the team)|rejoignez|únete")
OPEN_APPLICATION = re.compile(
    r"(?:open|general|unsolicited) (?:appl|sollic)|initiativ|spontan|espont"
)
ALL_JOBS = re.compile(
    rf"\W*(?:\w+\W+){{0,4}}{_JOBS}(?: (?:in|at|bei|chez|en|by|d['’]emploi|de|aperte|abertas)\b.*)?"
    r"[\W\d]*|(?:job ?(?:search|board|suche|börse|portal)|careers?|karriere|carrières?)\W*"
)
COUNT = re.compile(rf"\b\d+ (?:\w+ )?(?:{_JOBS}|job|position|role|opening)\b|\(\d{{1,3}}\)$")
# A heading, or a name in a page's data, that calls its jobs a part of the list.
SELECTION = re.compile(
    any_of(r"""
    featured highlight spotlight \bhot_?job \btop[-_]?(?:job|stellen) \bpopular recommended
    suggested \brelated \bsimilar ausgewählte empfohlene ähnliche à_la_une destacad
    """)
)
EDITORIAL_HEADING = re.compile(
    r"\b(?:blog|news|stories|articles|insights|events|meet (?:the|our)|our people|leadership"
    r"|testimonials|aktuelles|actualités|noticias|(?:related|similar|closed|past|filled) \w+"
    r"|(?:hiring|interview|application|recruit\w+) process|how we hire|bewerbungsprozess)\b"
)
# A whole heading, or a whole note on a card, that says that no one can apply any more.
CLOSED = re.compile(
    rf"\W*(?:(?:closed|past|filled|expired) {_JOBS}|(?:stelle |bereits )?besetzt|poste pourvu"
    r"|(?:(?:position|role|vacancy|job|applications?) )?(?:filled|closed|expired)|募集終了)\W*"
)
