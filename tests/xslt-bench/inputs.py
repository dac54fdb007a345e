"""The benchmark's inputs, and the two stylesheets that are too repetitive to keep as files."""

import random

NAMESPACE = "urn:example:orders"
XSL = f'xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:o="{NAMESPACE}"'
COUNTRIES = "AT BE CH CZ DE DK ES FI FR GB IE IT NL NO PL PT SE US".split()
WORDS = "steel brass bolt nut washer hinge bracket valve hose clamp seal pump filter gauge cable relay".split()
FIELDS = "Number Date Currency Name Street City Country Sku Description Category Quantity Price Note".split()


def orders(size: int) -> str:
    """A seeded batch of whole orders, of about `size` bytes or else the next size up."""
    rng = random.Random(size)
    parts = [f'<?xml version="1.0" encoding="UTF-8"?>\n<Orders xmlns="{NAMESPACE}" batch="B{size}">\n']
    length = len(parts[0])
    while length < size * 0.9:
        parts.append(order(rng, len(parts), 3 if size < 2000 else rng.randint(1, 8)))
        length += len(parts[-1])
    while length < size * 0.995 and size > 2000:
        parts.append(order(rng, len(parts), 2))
        length += len(parts[-1])
    return "".join(parts) + "</Orders>\n"


def order(rng: random.Random, number: int, lines: int) -> str:
    customer = rng.randrange(500)
    head = f"""<Order id="{number}" status="{rng.choice(["open", "paid", "held"])}">
 <Number>PO-{number:07}</Number><Date>2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}</Date>
 <Currency>{rng.choice(["EUR", "USD", "SEK"])}</Currency>
 <Customer id="C{customer}"><Name>Müller &amp; Co {customer}</Name><Street>{customer} Quay Road</Street>
  <City>Port {customer % 40}</City><Country>{COUNTRIES[customer % len(COUNTRIES)]}</Country></Customer>
"""
    body = "".join(
        f""" <Line number="{line + 1}"><Sku>SKU-{rng.randrange(2000):05}</Sku>
  <Description>{" ".join(rng.sample(WORDS, 3))}</Description><Category>{rng.choice(WORDS)}</Category>
  <Quantity unit="EA">{rng.randint(1, 40)}</Quantity><Price>{rng.randint(50, 90000) / 100:.2f}</Price></Line>
"""
        for line in range(lines)
    )
    return f"{head}{body} <Note>Deliver to gate {rng.randint(1, 9)}</Note>\n</Order>\n"


def many_templates() -> str:
    """An identity transform with 326 rules: some for each field, and more for elements that other messages have."""
    rules = [
        '<xsl:template match="@*|node()"><xsl:copy><xsl:apply-templates select="@*|node()"/></xsl:copy></xsl:template>'
    ]
    for field in FIELDS:
        wrap = f'<field name="{field}"%s><xsl:apply-templates/></field></xsl:template>'
        rules.append(f'<xsl:template match="o:{field}">' + wrap % "")
        rules.append(f"<xsl:template match=\"o:Order[@status = 'held']/o:{field}\" priority=\"2\">" + wrap % ' held="1"')
        rules.append(f'<xsl:template match="o:Line[1]/o:{field}" priority="3">' + wrap % ' first="1"')
        rules.append(f"<xsl:template match=\"o:{field}[. = 'n/a']\" priority=\"4\"/>")
        rules.append(f'<xsl:template match="o:Return//o:{field}" priority="5">' + wrap % ' returned="1"')
        rules += [f'<xsl:template match="o:{field}Extra{n}">' + wrap % f' n="{n}"' for n in range(20)]
    return f'<xsl:stylesheet version="2.0" {XSL} exclude-result-prefixes="o">{"".join(rules)}</xsl:stylesheet>'


def rule_set() -> str:
    """Over 400 assertions in three passes, in the shape that the Schematron skeleton compiles to."""
    codes = " ".join(COUNTRIES + [a + b for a in "JKLMQRTVWXYZ" for b in "ABCDEFGHIJKLMNOPQR"])
    amount = "xs:decimal(o:Quantity) * xs:decimal(o:Price)"
    business = {
        "/o:Orders": ["@batch", "count(o:Order) ge 1", "count(distinct-values(o:Order/@id)) = count(o:Order)"],
        "o:Order": [f"normalize-space(o:{name}) != ''" for name in ("Number", "Date", "Currency", "Note")]
        + [
            "o:Date castable as xs:date and xs:date(o:Date) ge xs:date('2026-01-10')",
            f"round(sum(for $l in o:Line return $l/({amount})) * 100) div 100 le 90000",
            "every $l in o:Line satisfies count(o:Line[o:Sku = $l/o:Sku]) = 1",
            "not(@status = 'held') or exists(o:Customer/o:Country[. = ('DE', 'FR', 'NL')]) or o:Currency != 'SEK'",
            "matches(o:Number, '^PO-[0-9]{7}$')",
        ]
        + [f"not(o:Line[o:Category = '{word}'][o:Quantity > 39]) or o:Currency = 'EUR'" for word in WORDS],
        "o:Order/o:Customer": ["@id", "string-length(o:Name) le 70", "starts-with(@id, 'C')", "o:Street and o:City"],
        "o:Line": [
            "o:Quantity > 0",
            "o:Quantity/@unit",
            f"{amount} lt 35000",
            "string-length(substring-after(o:Price, '.')) le 2",
            "upper-case(o:Sku) = o:Sku",
            "@number = count(preceding-sibling::o:Line) + 1",
        ],
    }
    syntax = {
        "/o:Orders": [f"not(o:Order/o:{field}/o:Legacy{n})" for field in FIELDS for n in range(15)]
        + [f"not(//o:{field}Old)" for field in FIELDS],
        "o:Order": [f"count(o:{field}) le 1" for field in FIELDS] + [f"not(o:Extension{n})" for n in range(40)],
        "o:Line": [f"count(o:{field}) le 1" for field in FIELDS[7:12]],
    } | {f"o:Payment{n}": ["@id", "o:Amount > 0", "count(o:Account) le 1", "o:Date", "not(o:Card)"] for n in range(20)}
    lists = {
        "o:Country": [f"contains(' {codes} ', concat(' ', normalize-space(.), ' '))"],
        "o:Currency": ["some $code in tokenize('CHF DKK EUR GBP NOK PLN SEK USD', '\\s') satisfies $code = ."],
        "o:Quantity[@unit] | o:Weight[@unit]": ["@unit = ('C62', 'EA', 'KGM', 'LTR', 'MTR')"],
    }
    passes = [rule_pass(f"M{index}", rules) for index, rules in enumerate([business, syntax, lists])]
    starts = "".join(f'<s:active-pattern/><xsl:apply-templates select="/" mode="M{index}"/>' for index in range(3))
    return f"""<xsl:stylesheet version="2.0" {XSL} xmlns:xs="http://www.w3.org/2001/XMLSchema"
      xmlns:s="http://purl.oclc.org/dsdl/svrl">
    <xsl:template match="/"><s:schematron-output>{starts}</s:schematron-output></xsl:template>
    <xsl:template match="*" mode="path"><xsl:apply-templates select="parent::*" mode="path"/>
      <xsl:value-of select="concat('/*:', local-name(), '[', (@id, @number, 1)[1], ']')"/></xsl:template>
    {"".join(passes)}</xsl:stylesheet>"""


def rule_pass(mode: str, rules: dict[str, list[str]]) -> str:
    descend = f'<xsl:apply-templates select="*" mode="{mode}"/>'
    out = [
        f'<xsl:template match="text()" priority="-1" mode="{mode}"/>',
        f'<xsl:template match="@*|node()" priority="-2" mode="{mode}">{descend}</xsl:template>',
    ]
    for rank, (context, tests) in enumerate(rules.items()):
        checks = "".join(
            f"""<xsl:choose><xsl:when test="{test}"/><xsl:otherwise><s:failed-assert id="{mode}-{rank}-{index}">
            <xsl:attribute name="location"><xsl:apply-templates select="." mode="path"/></xsl:attribute>
            <s:text>Rule {index} of {context} does not hold.</s:text></s:failed-assert></xsl:otherwise></xsl:choose>"""
            for index, test in enumerate(tests)
        )
        out.append(
            f'<xsl:template match="{context}" priority="{1100 - rank}" mode="{mode}">'
            f'<s:fired-rule context="{context}"/>{checks}{descend}</xsl:template>'
        )
    return "\n".join(out)
