<xsl:stylesheet version="2.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xpath-default-namespace="urn:example:invoices">
  <xsl:output omit-xml-declaration="yes"/>
  <xsl:template match="/Invoice">
    <Voucher reference="{Number}" account="{Buyer/@account}">
      <Payer><xsl:value-of select="upper-case(Buyer/Name)"/></Payer>
      <xsl:apply-templates select="Line"/>
      <Units><xsl:value-of select="sum(Line/Quantity)"/></Units>
    </Voucher>
  </xsl:template>
  <xsl:template match="Line">
    <Posting position="{@number}" bulk="{Quantity >= 10}">
      <Item><xsl:value-of select="concat(Article, ': ', Text)"/></Item>
      <Amount><xsl:value-of select="format-number(Quantity * Price, '0.00')"/></Amount>
    </Posting>
  </xsl:template>
</xsl:stylesheet>
