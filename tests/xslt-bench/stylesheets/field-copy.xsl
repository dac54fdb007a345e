<xsl:stylesheet version="2.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:o="urn:example:orders"
                xmlns="urn:example:shipments" exclude-result-prefixes="o">
  <xsl:template match="/o:Orders">
    <Shipments reference="{@batch}">
      <xsl:for-each select="o:Order">
        <Shipment order="{o:Number}" state="{@status}">
          <Placed><xsl:value-of select="o:Date"/></Placed>
          <Consignee code="{o:Customer/@id}">
            <Name><xsl:value-of select="o:Customer/o:Name"/></Name>
            <Address><xsl:value-of select="o:Customer/o:Street"/></Address>
            <Town><xsl:value-of select="o:Customer/o:City"/></Town>
            <Country><xsl:value-of select="o:Customer/o:Country"/></Country>
          </Consignee>
          <xsl:for-each select="o:Line">
            <Item position="{@number}">
              <Article><xsl:value-of select="o:Sku"/></Article>
              <Text><xsl:value-of select="o:Description"/></Text>
              <Count><xsl:value-of select="o:Quantity"/></Count>
              <Value><xsl:value-of select="o:Price"/></Value>
            </Item>
          </xsl:for-each>
          <xsl:if test="o:Note"><Remark><xsl:value-of select="o:Note"/></Remark></xsl:if>
        </Shipment>
      </xsl:for-each>
    </Shipments>
  </xsl:template>
</xsl:stylesheet>
