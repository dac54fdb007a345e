<?xml version="1.0" encoding="utf-8"?>
<BindingInfo>
  <ModuleRefCollection>
    <ModuleRef Name="[Application:Harbour]" />
    <ModuleRef Name="Harbour.Orders" />
  </ModuleRefCollection>
  <SendPortCollection>
    <SendPort Name="Archive" IsStatic="true" IsTwoWay="false">
      <TransmitPipeline Name="Microsoft.BizTalk.DefaultPipelines.XMLTransmit" />
      <PrimaryTransport>
        <Address>D:\Harbour\Archive\%MessageID%.xml</Address>
        <TransportType Name="FILE" />
        <TransportTypeData>&lt;CustomProps&gt;&lt;FileName&gt;%MessageID%.xml&lt;/FileName&gt;&lt;CopyMode&gt;1&lt;/CopyMode&gt;&lt;/CustomProps&gt;</TransportTypeData>
        <RetryCount>3</RetryCount>
        <RetryInterval>5</RetryInterval>
      </PrimaryTransport>
      <Filter />
    </SendPort>
    <SendPort Name="Accounts" IsStatic="true" IsTwoWay="false">
      <TransmitPipeline Name="Microsoft.BizTalk.DefaultPipelines.XMLTransmit" />
      <PrimaryTransport>
        <Address>D:\Harbour\Accounts\%datetime%_%MessageID%.xml</Address>
        <TransportType Name="FILE" />
        <TransportTypeData>&lt;CustomProps&gt;&lt;FileName&gt;%datetime%_%MessageID%.xml&lt;/FileName&gt;&lt;CopyMode&gt;1&lt;/CopyMode&gt;&lt;/CustomProps&gt;</TransportTypeData>
        <RetryCount>3</RetryCount>
        <RetryInterval>5</RetryInterval>
      </PrimaryTransport>
      <Filter />
    </SendPort>
    <SendPort Name="Bergen" IsStatic="true" IsTwoWay="false">
      <TransmitPipeline Name="Microsoft.BizTalk.DefaultPipelines.XMLTransmit" />
      <PrimaryTransport>
        <Address>D:\Harbour\Bergen\%MessageID%.xml</Address>
        <TransportType Name="FILE" />
        <TransportTypeData>&lt;CustomProps&gt;&lt;FileName&gt;%MessageID%.xml&lt;/FileName&gt;&lt;CopyMode&gt;1&lt;/CopyMode&gt;&lt;/CustomProps&gt;</TransportTypeData>
        <RetryCount>3</RetryCount>
        <RetryInterval>5</RetryInterval>
      </PrimaryTransport>
      <Filter>&lt;Filter&gt;&lt;Group&gt;
        &lt;Statement Property="Harbour.Orders.Site" Operator="0" Value="Bergen" /&gt;
      &lt;/Group&gt;&lt;/Filter&gt;</Filter>
    </SendPort>
    <SendPort Name="Credit check" IsStatic="true" IsTwoWay="false">
      <TransmitPipeline Name="Microsoft.BizTalk.DefaultPipelines.XMLTransmit" />
      <PrimaryTransport>
        <Address>http://127.0.0.1:9000/credit</Address>
        <TransportType Name="HTTP" />
        <TransportTypeData>&lt;CustomProps&gt;&lt;ContentType&gt;text/xml&lt;/ContentType&gt;&lt;RequestTimeout&gt;20&lt;/RequestTimeout&gt;&lt;/CustomProps&gt;</TransportTypeData>
        <RetryCount>3</RetryCount>
        <RetryInterval>5</RetryInterval>
      </PrimaryTransport>
      <Filter>&lt;Filter&gt;&lt;Group&gt;
        &lt;Statement Property="Harbour.Orders.Country" Operator="0" Value="NO" /&gt;
        &lt;Statement Property="Harbour.Orders.Total" Operator="3" Value="1000" /&gt;
      &lt;/Group&gt;&lt;/Filter&gt;</Filter>
    </SendPort>
    <SendPort Name="Failed" IsStatic="true" IsTwoWay="false">
      <TransmitPipeline Name="Microsoft.BizTalk.DefaultPipelines.PassThruTransmit" />
      <PrimaryTransport>
        <Address>D:\Harbour\Failed\%SourceFileName%</Address>
        <TransportType Name="FILE" />
        <TransportTypeData>&lt;CustomProps&gt;&lt;FileName&gt;%SourceFileName%&lt;/FileName&gt;&lt;CopyMode&gt;1&lt;/CopyMode&gt;&lt;/CustomProps&gt;</TransportTypeData>
        <RetryCount>3</RetryCount>
        <RetryInterval>5</RetryInterval>
      </PrimaryTransport>
      <Filter>&lt;Filter&gt;&lt;Group&gt;
        &lt;Statement Property="ErrorReport.ReceivePortName" Operator="0" Value="Orders" /&gt;
      &lt;/Group&gt;&lt;/Filter&gt;</Filter>
    </SendPort>
  </SendPortCollection>
  <DistributionListCollection>
    <DistributionList Name="Every order">
      <SendPorts><SendPortRef Name="Archive" /><SendPortRef Name="Accounts" /></SendPorts>
      <Filter>&lt;Filter&gt;&lt;Group&gt;
        &lt;Statement Property="BTS.ReceivePortName" Operator="0" Value="Orders" /&gt;
      &lt;/Group&gt;&lt;/Filter&gt;</Filter>
    </DistributionList>
  </DistributionListCollection>
  <ReceivePortCollection>
    <ReceivePort Name="Orders" IsTwoWay="false">
      <ReceiveLocations>
        <ReceiveLocation Name="FlatOrders">
          <Address>D:\Harbour\In\*.txt</Address>
          <ReceiveLocationTransportType Name="FILE" />
          <ReceivePipeline Name="Harbour.Orders.ReceiveFlatOrders" />
        </ReceiveLocation>
        <ReceiveLocation Name="XmlOrders">
          <Address>D:\Harbour\In\*.xml</Address>
          <ReceiveLocationTransportType Name="FILE" />
          <ReceivePipeline Name="Microsoft.BizTalk.DefaultPipelines.XMLReceive" />
        </ReceiveLocation>
      </ReceiveLocations>
      <Transforms><Transform FullName="Harbour.Orders.FlatToOrder" /></Transforms>
      <RouteFailedMessage>true</RouteFailedMessage>
    </ReceivePort>
  </ReceivePortCollection>
</BindingInfo>
