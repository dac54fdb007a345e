namespace Harbour.Orders {
    public sealed class FlatToOrder : global::Microsoft.XLANGs.BaseTypes.TransformBase {
        private const string _strMap = @"<?xml version=""1.0"" encoding=""UTF-16""?>
<xsl:stylesheet version=""1.0"" xmlns:xsl=""http://www.w3.org/1999/XSL/Transform"" xmlns:msxsl=""urn:schemas-microsoft-com:xslt""
    xmlns:var=""http://schemas.microsoft.com/BizTalk/2003/var"" xmlns:ns0=""urn:harbour:orders""
    xmlns:userCSharp=""http://schemas.microsoft.com/BizTalk/2003/userCSharp"" exclude-result-prefixes=""msxsl var userCSharp"">
  <xsl:output omit-xml-declaration=""yes"" method=""xml"" version=""1.0"" />
  <xsl:template match=""/"">
    <xsl:apply-templates select=""/ns0:FlatOrder"" />
  </xsl:template>
  <xsl:template match=""/ns0:FlatOrder"">
    <xsl:variable name=""var:v1"" select=""userCSharp:StringUpperCase(string(Head/Customer/text()))"" />
    <ns0:Order>
      <Id><xsl:value-of select=""Head/Id/text()"" /></Id>
      <Customer><xsl:value-of select=""$var:v1"" /></Customer>
      <xsl:variable name=""var:v2"" select=""userCSharp:InitCumulativeSum(0)"" />
      <xsl:for-each select=""Line"">
        <xsl:variable name=""var:v3"" select=""userCSharp:MathMultiply(string(Quantity/text()), string(Price/text()))"" />
        <xsl:variable name=""var:v4"" select=""userCSharp:AddToCumulativeSum(0, string($var:v3), '1000')"" />
      </xsl:for-each>
      <Total><xsl:value-of select=""userCSharp:GetCumulativeSum(0)"" /></Total>
    </ns0:Order>
  </xsl:template>
  <msxsl:script language=""C#"" implements-prefix=""userCSharp""><![CDATA[
// A real build has the C# of the stock methods here. Wharf does not run it.
]]></msxsl:script>
</xsl:stylesheet>";
        private const string _strArgList = @"<ExtensionObjects />";
        private const string _strSrcSchemasList0 = @"Harbour.Orders.FlatOrder";
        private const string _strTrgSchemasList0 = @"Harbour.Orders.Order";
    }
}
