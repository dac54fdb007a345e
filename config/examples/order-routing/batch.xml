<Orders xmlns="urn:example:order">
  <Order id="A-1"><Country>US</Country><Currency>USD</Currency><Line sku="085" qty="2"/></Order>
  <Order id="A-2"><Country>FR</Country><Currency>EUR</Currency><Line sku="120" qty="1"/></Order>
</Orders>
