<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns="http://www.w3.org/2005/xpath-functions"
                xpath-default-namespace="urn:example:orders" expand-text="yes">
  <xsl:output method="text"/>
  <xsl:template match="/">
    <xsl:variable name="json"><array><xsl:apply-templates select="Orders/Order"/></array></xsl:variable>
    <xsl:value-of select="xml-to-json($json)"/>
  </xsl:template>
  <xsl:template match="Order">
    <map>
      <xsl:apply-templates select="@*, * except Line"/>
      <array key="lines"><xsl:for-each select="Line"><map><xsl:apply-templates select="@*, *"/></map></xsl:for-each></array>
    </map>
  </xsl:template>
  <xsl:template match="Customer"><map key="customer"><xsl:apply-templates select="@*, *"/></map></xsl:template>
  <xsl:template match="Quantity | Price | @number"><number key="{lower-case(local-name())}">{.}</number></xsl:template>
  <xsl:template match="* | @*"><string key="{lower-case(local-name())}">{.}</string></xsl:template>
</xsl:stylesheet>
