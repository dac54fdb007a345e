<!-- XSLT 1.0 as BizTalk's mapper writes it: a variable for each functoid, and names spelled out in predicates. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:s0="urn:example:orders"
                xmlns:var="http://schemas.microsoft.com/BizTalk/2003/var" xmlns:ns0="urn:example:invoices"
                exclude-result-prefixes="var s0">
  <xsl:output omit-xml-declaration="yes" method="xml" version="1.0"/>
  <xsl:template match="/"><xsl:apply-templates select="/s0:Orders"/></xsl:template>
  <xsl:template match="/s0:Orders">
    <ns0:Invoices>
      <xsl:for-each select="*[local-name()='Order' and namespace-uri()='urn:example:orders']">
        <xsl:variable name="var:v1" select="concat('INV-', substring(string(*[local-name()='Number' and namespace-uri()='urn:example:orders']/text()), 4))"/>
        <xsl:variable name="var:v2" select="string(@status) = 'paid'"/>
        <xsl:variable name="var:v3" select="translate(string(*[local-name()='Date' and namespace-uri()='urn:example:orders']/text()), '-', '')"/>
        <xsl:variable name="var:v4" select="count(*[local-name()='Line' and namespace-uri()='urn:example:orders'])"/>
        <ns0:Invoice>
          <xsl:if test="@id"><xsl:attribute name="source"><xsl:value-of select="@id"/></xsl:attribute></xsl:if>
          <Id><xsl:value-of select="$var:v1"/></Id>
          <Issued><xsl:value-of select="$var:v3"/></Issued>
          <xsl:if test="string($var:v2) = 'true'"><Paid><xsl:text>Y</xsl:text></Paid></xsl:if>
          <Buyer>
            <Name><xsl:value-of select="*[local-name()='Customer' and namespace-uri()='urn:example:orders']/*[local-name()='Name' and namespace-uri()='urn:example:orders']/text()"/></Name>
            <xsl:if test="*[local-name()='Customer' and namespace-uri()='urn:example:orders']/*[local-name()='City' and namespace-uri()='urn:example:orders']">
              <City><xsl:value-of select="*[local-name()='Customer' and namespace-uri()='urn:example:orders']/*[local-name()='City' and namespace-uri()='urn:example:orders']/text()"/></City>
            </xsl:if>
          </Buyer>
          <xsl:for-each select="*[local-name()='Line' and namespace-uri()='urn:example:orders']">
            <xsl:variable name="var:v5" select="*[local-name()='Quantity' and namespace-uri()='urn:example:orders']/text() * *[local-name()='Price' and namespace-uri()='urn:example:orders']/text()"/>
            <xsl:variable name="var:v6" select="position()"/>
            <xsl:variable name="var:v7">
              <xsl:call-template name="pad"><xsl:with-param name="text" select="string($var:v6)"/></xsl:call-template>
            </xsl:variable>
            <Position>
              <Sequence><xsl:value-of select="$var:v7"/></Sequence>
              <Product><xsl:value-of select="*[local-name()='Sku' and namespace-uri()='urn:example:orders']/text()"/></Product>
              <Currency><xsl:value-of select="../*[local-name()='Currency' and namespace-uri()='urn:example:orders']/text()"/></Currency>
              <Amount><xsl:value-of select="format-number($var:v5, '0.00')"/></Amount>
            </Position>
          </xsl:for-each>
          <Positions><xsl:value-of select="$var:v4"/></Positions>
        </ns0:Invoice>
      </xsl:for-each>
    </ns0:Invoices>
  </xsl:template>
  <xsl:template name="pad">
    <xsl:param name="text"/>
    <xsl:choose>
      <xsl:when test="string-length($text) &lt; 4">
        <xsl:call-template name="pad"><xsl:with-param name="text" select="concat('0', $text)"/></xsl:call-template>
      </xsl:when>
      <xsl:otherwise><xsl:value-of select="$text"/></xsl:otherwise>
    </xsl:choose>
  </xsl:template>
</xsl:stylesheet>
