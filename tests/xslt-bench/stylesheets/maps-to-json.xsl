<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:xs="http://www.w3.org/2001/XMLSchema"
                xpath-default-namespace="urn:example:orders">
  <xsl:output method="json"/>
  <xsl:template match="/">
    <xsl:sequence select="array { Orders/Order ! map {
      'number': string(Number),
      'paid': @status = 'paid',
      'due': string(xs:date(Date) + xs:dayTimeDuration('P30D')),
      'customer': Customer ! map { 'name': string(Name), 'address': string-join((Street, City, Country), ', ') },
      'lines': array { for $line in Line return map {
        'sku': replace($line/Sku, '^SKU-0*', ''),
        'tags': array { tokenize($line/Description, ' ') },
        'amount': xs:decimal($line/Price) * xs:integer($line/Quantity)
      } }
    } }"/>
  </xsl:template>
</xsl:stylesheet>
