<xsl:stylesheet version="2.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:o="urn:example:orders"
                xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:f="urn:example:functions" exclude-result-prefixes="#all">
  <xsl:key name="by-customer" match="o:Order" use="o:Customer/@id"/>
  <xsl:function name="f:amount" as="xs:decimal">
    <xsl:param name="line" as="element()"/>
    <xsl:sequence select="xs:decimal($line/o:Quantity) * xs:decimal($line/o:Price)"/>
  </xsl:function>
  <xsl:template match="/">
    <Report>
      <xsl:for-each-group select="//o:Line" group-by="../o:Customer/o:Country">
        <xsl:sort select="current-grouping-key()"/>
        <Country code="{current-grouping-key()}" total="{format-number(sum(current-group()/f:amount(.)), '#,##0.00')}">
          <xsl:for-each-group select="current-group()" group-by="o:Category">
            <xsl:sort select="count(current-group())" order="descending"/>
            <xsl:sort select="current-grouping-key()"/>
            <Category name="{upper-case(current-grouping-key())}" largest="{max(current-group()/o:Quantity)}">
              <xsl:for-each select="current-group()">
                <xsl:sort select="o:Price" data-type="number" order="descending"/>
                <xsl:sort select="o:Sku"/>
                <Sale sku="{o:Sku}" on="{format-date(../o:Date, '[D01].[M01].[Y]')}"
                      orders="{count(key('by-customer', ../o:Customer/@id))}">
                  <xsl:value-of select="format-number(f:amount(.), '#,##0.00')"/>
                </Sale>
              </xsl:for-each>
            </Category>
          </xsl:for-each-group>
        </Country>
      </xsl:for-each-group>
    </Report>
  </xsl:template>
</xsl:stylesheet>
