"""The usual wordings of a label's statements, as regular expressions in lower case.

The languages are en, fr, de, es, it, nl, pl, sv, pt, da, fi, cs, ru, el, hu, hr, ar, ja and zh, in
that order. Accents are ignored. `statements` says how much of a label each kind takes with it.
"""

# Words that begin a warning about traces, wherever they stand.
WARNINGS = (
    r"(?:may|might|could|can) (?:also )?contain(?! one or more)|(?:possible )?traces? of",
    r"(?:made|produced|manufactured|processed|packed|packaged|prepared|baked) (?:in|on|with|using)"
    r" .{0,30}\b(?:facility|facilities|factory|plant that|equipment|lines?|premises|environment"
    r"|bakery|kitchen|site)|(?:not |un)suitable for",
    r"peu(?:t|vent) (?:\w+ )?contenir|susceptible de contenir|traces? (?:éventuelle|possible)s?"
    r"|traces? d[e'’]\w*|présences? (?:possible|éventuelle|fortuite)s?",
    r"(?:fabriqué|élaboré|préparé|conditionné|produit)e?s? (?:dans|sur) .{0,20}"
    r"\b(?:atelier|usine|ligne|site|établissement)s?",
    r"kann (?:\w+ )?spuren|spuren von|hergestellt in eine[mr] (?:betrieb|fabrik|anlage)",
    r"puede[n]? contener|(?:posibles )?trazas de|(?:elaborado|fabricado|procesado|envasado"
    r"|producido) en .{0,20}\b(?:planta|fábrica|línea|instalaci\w+|equipo|establecimiento)s?",
    r"(?:può|puo'|possono|potrebbe) contenere|(?:possibili |eventuali )?tracce di"
    r"|(?:prodotto|confezionato|lavorato) in .{0,10}\b(?:stabilimento|laboratorio|impianto)",
    r"kan sporen|sporen van|(?:gemaakt|geproduceerd|verpakt|bereid) in een"
    r" (?:bedrijf|fabriek|omgeving|ruimte)",
    r"(?:może|mogą) zawierać|śladowe ilości|możliwa obecność|(?:na terenie|w) zakład(?:u|zie)",
    r"kan innehålla|spår av|(?:tillverka|producera|packa)[dst] (?:i|på) .{0,12}"
    r"(?:fabrik|anläggning|lokal|linje)\w*",
    r"podem? conter|(?:vestígios|traços) de|(?:produzido|fabricado|elaborado|embalado|processado)"
    r" (?:em|num|numa) .{0,20}(?:fábrica|linha|unidade|instalaç\w+|equipamento|local)s?",
    r"kan indeholde|spor af|(?:fremstillet|produceret|pakket) (?:i|på) .{0,12}"
    r"(?:fabrik|virksomhed|anlæg|linje)\w*",
    r"(?:saattaa|voi) sisältää|jäämiä|valmistettu .{0,20}(?:linjalla|tehtaassa|tiloissa)",
    r"(?:může|mohou) obsahovat|stopy|stopová množství|vyrobeno v .{0,10}(?:závod|provoz)\w*",
    r"(?:может|могут) (?:содержать\w*|присутствовать)|возможно (?:наличие|содержание|присутствие)"
    r"|следы|(?:произв[ео]д|изготовл)\w+ на (?:предприятии|оборудовании|линии)",
    r"(?:μπορεί|πιθανόν?|ενδέχεται) να περιέχει|ίχνη|(?:παράγεται|παρασκευάζεται|συσκευάζεται) σε"
    r" (?:εγκατ|χώρ|εργοστ|γραμμ|μονάδ)\w+",
    r"nyomokban",
    r"(?:može|mogu) sadrža(?:va)?ti|tragove|moguća prisutnost|proizvedeno u (?:pogonu|tvornici)",
    r"(?:قد|يمكن أن|ربما) [يت]حتوي|آثار من|(?:تم \w+|صنع|أنتج|مصنع|ينتج) في (?:مصنع|منشأة)",
)
UNSPACED_WARNINGS = (
    r"本(?:製)?品の?製造(?:工場|ライン|設備)|本(?:製)?品は.{0,20}(?:工場|設備|ライン)",
    r"可能(?:会|會)?含有?|(?:此|该|該|本|同一)[条條]?(?:生?[产產][线線]|生[产產][设設][备備]|工[厂廠])",
)

# The place of making. A sentence after the ingredients that names one is a warning, in any words.
PLACES = (
    r"facility|facilities|factory|equipment|premises|production line|alongside",
    r"ateliers?|usines?|ligne de production|betriebs?|fabrik\w*|produktions\w+|anlagen?",
    r"fábricas?|instalaci\w+|equipos|stabilimento|impianti|bedrijf|fabriek|productielijn",
    r"zakład\w*|anläggning\w*|instalaç\w+|equipamentos?|virksomhed\w*|miljø",
    r"tiloissa|\w*linjalla|tehtaassa|závod\w*|provoz\w*",
    r"производстве|предприятии|оборудовании|εγκαταστ\w+|εργοστάσι\w+|\w*üzem\w*|pogon\w*",
    r"tvornic\w+|مصنع|منشأة|خط (?:ال)?إنتاج",
)
UNSPACED_PLACES = (
    r"工場|製造ライン|製造設備|[产產][线線]|生[产產][设設][备備]|工[厂廠]|车间|廠房",
)

# Words that begin a warning or advice only if they begin a clause.
ADVICE = (
    r"store (?:in|at|below|away|under|between|cool)|keep (?:refrigerated|frozen|cool|dry|chilled"
    r"|in|away|out)|refrigerate|once opened|best before|use by|for allergens|suitable for"
    r"|packaged in a protective|shake well|traces$",
    r"(?:à )?conserver|à consommer|tenir (?:au|à)|après ouverture|conditionné sous",
    r"kann|können|(?:kühl|trocken|gekühlt) (?:und|lagern|aufbewahren)|vor wärme|mindestens haltbar"
    r"|nach dem öffnen|bei (?:max|unter)|unter schutzatmosphäre|spuren$",
    r"conservar|consérvese|mant[eé]n(?:er|gase)|una vez abierto|consumir|envasado en atm\w+"
    r"|trazas$",
    r"(?:da )?conservare|da consumarsi|dopo l['’]apertura|confezionato in atmosfera|tracce$",
    r"kan|(?:koel|droog|gekoeld) (?:en|bewaren)|ten minste houdbaar|na openen|verpakt onder",
    r"przechowywać|najlepiej spożyć|po otwarciu|pakowano w atmosferze",
    r"förvaras|bäst före|öppnad förpackning|förpacka[dt] i (?:en )?skyddande",
    r"conserve em|manter|(?:depois de|após) aberto",
    r"opbevares|bedst før|mindst holdbar|efter åbning|pakket i (?:en )?beskyttende",
    r"säilyt(?:ä|ys|ettävä|etään)|parasta ennen|pakattu suojakaasuun",
    r"skladujte|uchovávejte|po otevření|minimální trvanlivost|baleno v ochranné",
    r"хранить|условия хранения|срок годности|после вскрытия",
    r"διατηρ(?:είται|είτε|ήστε)|φυλάσσεται|ανάλωση",
    r"tárolás|felbontás után|minőségét megőrzi",
    r"čuvati|nakon otvaranja|najbolje upotrijebiti",
    r"[يت]حفظ|[يت]خزن",
)
UNSPACED_ADVICE = (
    r"直射日光|保存方法|開封後|賞味期限",
    r"请?(?:置于|存放|避免)|[贮储]存(?:条件|方法)|保[质質]期|[开開]封[后後]",
)

# Words that end a statement, in languages that put the list first.
ENDINGS = (
    r"\bmay be present$|\w (?:and|&|or) \w+[ -]free$",
    r"\b(?:lagern|aufbewahren|bewaren)$|\bkan (?:förekomma|forekomme)$",
    r"\b(?:tartalmazhat|nem tartalmaz|tárolandó)\b|\büzemben\b|\w mentes$|^hozzáadott \w+ nélkül$",
    r"可能性があり|(?:使用|含まれ|含んで)(?:して)?(?:い|おり)ません|不使用$|無添加$|保存して"
    r"|(?:共通|同じ|同一)の?(?:設備|ライン|工場)|製品を(?:生産|製造)して",
)

# "Does not contain", at the start of a clause.
DENIALS = (
    r"(?:does not|doesn['’]t|do not) contain|contains no|made without",
    r"ne contient (?:pas|aucune?|ni)|enthält kein\w*|no contiene|non contiene|bevat geen",
    r"nie zawiera|innehåller (?:inte|ej|ing\w+)|não contém|indeholder (?:ikke|ingen)",
    r"ei sisällä|neobsahuje|не содержит|δεν περιέχει|nem tartalmaz|ne sadrži|لا [يت]حتوي",
)
UNSPACED_DENIALS = (r"不含有?|[不未无無]添加",)

# "Free from". After "is", in a sentence that follows the ingredients, it may have any subject.
FREE_FROM = (
    r"free (?:from|of)|exempte?s? d[e'’]\w*|frei von|libres? de|exent[oa]s? de|vrij van",
    r"woln[yea] od|fri(?:tt?|a)? från|isent[oa]s? de|livres? de|frit? for|خال\S{0,2} من",
)

# "Without", at the start of a clause. Inside one it is part of a name: "lait sans lactose".
WITHOUT = (
    *FREE_FROM,
    r"without|no (?:artificial|preservatives?|additives|gluten|dairy|nuts|gmos?|milk|eggs?|soya?"
    r"|wheat|peanuts)|no added \w+$",
    r"sans|ohne|sin|senza|priv[oa] di|zonder",
    r"bez(?! (?:czarn|čern))",  # "Bez czarny" is the elderberry.
    r"utan|sem|uden|ilman|ei lisättyä|без|χωρίς|بدون",
)

# A whole clause such as "gluten free". With a noun it is a name: "gluten free oats".
CLAIMS = (
    r"(?:\w+-?(?:,| and| &| und| en| och| og| és) )*\w+[ -]free",
    r"(?:\w+-(?:,| und| en| och| og| és) )*\w{3,}(?:frei|vrij|fri|fritt|mentes)",
    r"(?:\w+t[oö]n ja )?"
    r"(?:gluteeni|laktoosi|maido|muna|soija|sokeri|lisäainee|säilöntäainee|pähkinä)t[oö]n",
    r"(?:produkt )?bez(?:glutenow|lepkov)\w+|безглютенов\w+",
    r"\w+フリー|[无無](?:[麸麩][质質]|乳糖|糖)",
)

# A sentence after the ingredients that says how much the product holds, its amounts removed.
CONTENTS = (
    r"^(?:prepared|made) with .* per$|^(?:total )?\w+ content(?: per)?$",
    r"^teneur|^préparée? avec .* pour$",
    r"^\w*gehalte?$|^hergestellt aus|^contenido|^contenuto|^zawartość|^produktu (?:wy|s|o)\w+no\b",
    r"^teor\b|^\w*indhold$|^\w*pitoisuus$|^obsah\b|^содержание|^массовая доля",
    r"^περιεκτικότητα|^\w*tartalom$|^termék .* készült$|^udio\b",
)

IS = "is|are|est|sont|ist|sind|es|son|está|è|zijn|jest|är|é|er|on|je"
AND = "and|et|und|y|e|en|i|oraz|och|og|ja|a|и|και|és"
BUT = "but|mais|aber|pero|ma|maar|ale|men|mas|mutta|но|αλλά|de|ali"
# Words whose dot ends no sentence: "for example", "among others", "possibly", "at most".
ABBREVIATIONS = (
    r"vit|st|var|spp?|subsp|no|nr|e\.g|i\.e|incl|p\. ?e[xj]|z\. ?b|u\. ?a|bzw|inkl|evtl?|ggf"
    r"|o\.a|bijv|m\.in|np|bl\.a|t\.ex|f\.eks|esim|např|mj|т\. ?ч|π\.χ|pl|npr|bei max"
)

# What may stand before the words of a statement, and goes with it.
SUBJECTS = (
    r"(?:(?:this|the|our|ce|le|das|dieses|este|el|il|questo|dit|het|ten|o|tento|данный|το|ovaj"
    r"|a|هذا) )?(?:products?|produits?|produkt(?:en|et)?|producto|prodotto|produto|tuote|výrobek"
    r"|продукт|προϊόν|termék|proizvod|(?:ال)?منتج)"
    rf"(?: (?:{IS}|was|wurde))?",
    r"it|contains?|contient(?: des)?|enthält|contiene|bevat|zawiera|innehåller|contém|indeholder"
    r"|sisältää|obsahuje|содержит|περιέχει|sadrži|本[产產]?品",
)
# The same, after any subject: "naturally", "guaranteed".
ADVERBS = (
    r"naturally|guaranteed|certified|also|naturellement|garantie?|certifiée?|von natur aus"
    r"|garantiert|naturalmente|van nature|naturalnie|naturligt|luontaisesti|luonnostaan|přirozeně"
    r"|φυσικά|természetesen|prirodno",
)

# A clause that introduces the ingredients, and so ends any statement before it.
HEADINGS = frozenset(
    {
        *("ingredients", "ingredient", "ingrédients", "ingrédient", "zutaten", "ingredientes"),
        *("ingredienti", "ingrediënten", "składniki", "ingredienser", "ainekset", "ainesosat"),
        *("složení", "состав", "συστατικά", "原材料", "原材料名", "配料", "配料表", "المكونات"),
        *("összetevők", "sastojci", "skład", "συστατικα", "composition", "zusammensetzung"),
        *("成分", "成份", "原料"),
    }
)
# The verb that introduces what a product does hold, which also ends a statement.
CONTAINS = frozenset(
    {
        *("contains", "contient", "enthält", "contiene", "bevat", "zawiera", "innehåller"),
        *("contém", "indeholder", "sisältää", "obsahuje", "содержит", "περιέχει", "sadrži"),
    }
)
# Other captions, which are no terms.
CAPTIONS = frozenset(
    {
        *("allergens", "allergy advice", "allergen information", "warning", "allergènes"),
        *("allergene", "allergenen", "allergener", "alérgenos", "alérgicos", "allergeni"),
        *("alergeny", "alergeni", "allergeenit", "аллергены", "致敏物质提示", "添加量"),
    }
)
