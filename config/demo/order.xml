<?xml version="1.0" encoding="UTF-8"?>
<Order id="F-1">
  <ShipTo><Country>NO</Country></ShipTo>
  <Total>349.90</Total>
</Order>
