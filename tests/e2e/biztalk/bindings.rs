//! Ports, their adapters and their filters.

use super::*;

fn escaped(xml: &str) -> String {
    xml.replace('&', "&amp;").replace('<', "&lt;")
}

fn settings(pairs: &[(&str, &str)]) -> String {
    let all: String = pairs.iter().flat_map(|(name, value)| [format!("<{name}>{}</{name}>", escaped(value))]).collect();
    format!("<CustomProps>{all}</CustomProps>")
}

/// `prefix` is `ReceiveLocation` or nothing.
fn transport(prefix: &str, kind: &str, address: &str, pairs: &[(&str, &str)]) -> String {
    let data = escaped(&settings(pairs));
    format!(
        "<Address>{address}</Address><{prefix}TransportType Name='{kind}'/><{prefix}TransportTypeData>{data}</{prefix}TransportTypeData>"
    )
}

/// Groups are parted by ` | ` and statements by `, `. Each is a property, an operator's number and a value.
fn filter(groups: &str) -> String {
    let statement = |text: &str| {
        let parts: Vec<_> = text.split(' ').collect();
        format!("<Statement Property='{}' Operator='{}' Value='{}'/>", parts[0], parts[1], parts.get(2).unwrap_or(&""))
    };
    let groups: Vec<String> = groups.split(" | ").map(|group| group.split(", ").map(statement).collect()).collect();
    format!(
        "<Filter>{}</Filter>",
        escaped(&format!("<Filter><Group>{}</Group></Filter>", groups.join("</Group><Group>")))
    )
}

fn send(name: &str, two_way: bool, primary: &str, more: &str) -> String {
    let filter = if more.contains("<Filter") { String::new() } else { filter("BTS.MessageType 6") };
    format!(
        "<SendPort Name='{name}' IsTwoWay='{two_way}'><PrimaryTransport>{primary}</PrimaryTransport>{filter}{more}</SendPort>"
    )
}

fn receive(name: &str, two_way: bool, kind: &str, address: &str, pairs: &[(&str, &str)]) -> String {
    let location = transport("ReceiveLocation", kind, address, pairs);
    format!(
        "<ReceivePort Name='{name}' IsTwoWay='{two_way}'><ReceiveLocations><ReceiveLocation Name='L'>{location}</ReceiveLocation></ReceiveLocations></ReceivePort>"
    )
}

/// Imports these ports as the Application Shop, with the sample's sources. Gives the answer and the document.
fn import(wharf: &Wharf, receiving: &[String], sending: &[String]) -> (Value, Value) {
    let (receiving, sending) = (receiving.concat(), sending.concat());
    let ports = format!(
        "<ReceivePortCollection>{receiving}</ReceivePortCollection><SendPortCollection>{sending}</SendPortCollection>"
    );
    let mut files = sample(|text| text);
    files.retain(|(path, _)| path.contains('/'));
    files.push(("Shop.xml".into(), format!("<BindingInfo>{ports}</BindingInfo>").into()));
    let import = upload(wharf, &files);
    let document = import["applications"][0]["document"].clone();
    (import, document)
}

fn to_file(address: &str) -> String {
    transport("", "FILE", address, &[])
}

#[test]
fn a_soap_request_goes_through_to_a_soap_service_and_back() {
    let wharf = idle_server();
    let envelope = |body: &str| {
        format!(
            r#"<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/"><soap:Body>{body}</soap:Body></soap:Envelope>"#
        )
    };
    let reply = envelope("<Price>7</Price>");
    wharf.destination.answer(move |_| (200, reply.clone()));
    let action = [("StaticAction", "<BtsActionMapping><Operation Name='Ask' Action='urn:ask'/></BtsActionMapping>")];
    let service = transport("", "WCF-BasicHttp", &format!("{}/prices", wharf.destination.url), &action);
    let receiving = [receive("In", true, "WCF-BasicHttp", "/Prices/Service.svc", &[("SecurityMode", "None")])];
    let (_, document) = import(&wharf, &receiving, &[send("Out", true, &service, &filter("BTS.ReceivePortName 0 in"))]);
    wharf.api("PUT", "/applications/Shop", &document).expect(200);
    wharf.post_to("/Prices/Service.svc", &[], envelope("<Ask/>")).expect(503);
    wharf.command("/applications/Shop/ports/In/start").expect(200);
    let answer = wharf.post_to("/Prices/Service.svc", &[], envelope("<Ask/>")).expect(200);
    assert_contains(&answer.text(), ">7</Price></soap:Body>");
    assert_contains(answer.header("content-type"), "text/xml");
    let asked = &wharf.destination.at("/prices")[0];
    assert_eq!(asked.header("soapaction"), "\"urn:ask\"");
    assert_contains(&asked.text(), "<soap:Body><Ask");
}

#[test]
fn delivery_settings_are_kept_and_secrets_are_not() {
    let when =
        "<RetryCount>2</RetryCount><RetryInterval>7</RetryInterval><ServiceWindowEnabled>true</ServiceWindowEnabled>
        <FromTime>2000-01-01T22:00:00</FromTime><ToTime>2000-01-01T05:59:59</ToTime>";
    let login = [("AuthenticationScheme", "Basic"), ("Username", "erp"), ("Password", "hunter2")];
    let backup = to_file(r"\\nas\spare\%time%-%Unknown%.xml");
    let more = format!("<SecondaryTransport>{backup}</SecondaryTransport><OrderedDelivery>true</OrderedDelivery>");
    let rest = [
        ("HttpMethodAndUrl", "<BtsHttpUrlMapping><Operation Method='PUT' Url='/sites/{s}'/></BtsHttpUrlMapping>"),
        (
            "VariablePropertyMapping",
            "<BtsVariablePropertyMapping><Variable Name='s' PropertyName='Site'/></BtsVariablePropertyMapping>",
        ),
        ("HttpHeaders", "Content-Type: application/json\nAccept: */*\nX-Functions-Key: hunter2"),
    ];
    let sending = [
        send("Erp", false, &(transport("", "HTTP", "https://erp:hunter2@erp.example/in", &login) + when), &more),
        send("Rest", false, &transport("", "WCF-WebHttp", "https://api.example/v1", &rest), ""),
        send(
            "Ws",
            true,
            &transport(
                "",
                "WCF-WSHttp",
                "https://ws.example/a",
                &[("SecurityMode", "Transport"), ("TransportClientCredentialType", "None"), ("StaticAction", "urn:a")],
            ),
            "",
        ),
    ];
    let (import, document) = import(&idle_server(), &[], &sending);
    assert!(!import.to_string().contains("hunter2"));
    assert_eq!(import["applications"][0]["environment"], json!(["SHOP_ERP_PASSWORD", "SHOP_REST_KEY"]));
    assert_eq!(
        document["authentications"]["Erp"],
        json!({ "type": "basic", "username": "erp", "password": "${SHOP_ERP_PASSWORD}" })
    );
    let erp = &document["ports"]["Erp"];
    assert_eq!((&erp["state"], &erp["ordered"]), (&json!("started"), &json!(true)));
    assert_eq!(erp["retry"], json!({ "count": 2, "interval": "7m", "backoff": 1 }));
    assert_eq!(erp["service_window"], json!({ "from": "22:00:00", "to": "05:59:59", "time_zone": "UTC" }));
    assert_eq!(erp["backup_adapter"]["file_name"], "{{now('HHmmss')}}-%Unknown%.xml");
    assert_eq!(document["constants"]["Erp_backupFolder"], "nas/spare");
    assert_contains(&line(&import, "Erp"), "approximated: A message that fails holds up those after it");
    let expected = json!({
        "use": "http", "url": "{{Constant.RestUrl}}/sites/{{Promoted.Site}}", "authentication": "Rest", "method": "PUT",
        "content_type": "application/json", "headers": { "Accept": "*/*" },
    });
    assert_eq!(document["ports"]["Rest"]["adapter"], expected);
    assert_eq!(line(&import, "Ws"), "converted: ");
    let envelope =
        &document["pipelines"][document["ports"]["Ws"]["solicit"]["pipeline"].as_str().unwrap()]["components"][0];
    assert_eq!([&envelope["format"], &envelope["soap_action"]], ["soap12", "urn:a"]);
}

#[test]
fn filters_become_subscriptions_and_what_cannot_is_disabled_with_its_reason() {
    let out = |name: &str, groups: &str| send(name, false, &to_file(r"C:\Out\a.xml"), &filter(groups));
    let sending = [
        out(
            "Typed",
            "BTS.MessageType 0 urn:harbour:orders#Order, Harbour.Orders.Total 2 9.50 | Harbour.Orders.Country 5 085",
        ),
        out("ByAdapter", "BTS.InboundTransportType 0 FILE, Harbour.Orders.Country 6"),
        out("Operation", "BTS.Operation 0 Insert"),
        out("Elsewhere", "BTS.ReceivePortName 0 Other"),
        send("Unfiltered", false, &to_file(r"c:\out\b.xml"), "<Filter/>"),
        send("Queue", false, &transport("", "MSMQ", "FORMATNAME:q", &[]), ""),
        send("Windows", false, &transport("", "WCF-WSHttp", "https://ws.example/a", &[]), ""),
    ];
    let receiving = [
        receive("Files", false, "FILE", r"C:\In\[a]*.xml", &[]),
        receive("First", false, "HTTP", "/a/BTSHTTPReceive.dll?one", &[]),
        receive("Second", false, "HTTP", "/a/BTSHTTPReceive.dll?two", &[]),
    ];
    let wharf = idle_server();
    let (_, document) = import(&wharf, &receiving, &sending);
    let ports = &document["ports"];
    let typed =
        r#"({{Message.MessageType}} == "Order" && {{Promoted.Total}} <= 9.50) || {{Promoted.Country}} != "085""#;
    assert_eq!(ports["Typed"]["subscription"], typed);
    assert_eq!(ports["ByAdapter"]["subscription"], r#"{{Config.PortName}} == "Files" && exists({{Promoted.Country}})"#);
    assert_eq!(ports["Files"]["adapter"]["pattern"], "[[]a[]]*.xml");
    assert_eq!(ports["Unfiltered"]["adapter"]["folder"], ports["Typed"]["adapter"]["folder"]);
    for (port, reason) in [
        ("Operation", r#"asks for BTS.Operation == "Insert""#),
        ("Elsewhere", "no port of this Application fits"),
        ("Unfiltered", "no filter"),
        ("Queue", "Its MSMQ adapter at FORMATNAME:q is not converted"),
        ("Windows", "WS-Security"),
        ("Second", "already taken"),
    ] {
        assert_eq!(ports[port]["state"], "disabled", "{port}");
        assert_contains(ports[port]["description"].as_str().unwrap(), reason);
    }
    wharf.api("PUT", "/applications/Shop", &document).expect(200);
}

#[test]
fn file_servers_mail_and_service_bus_become_their_adapters() {
    let ftp = "<Config><serverAddress>ftp.example</serverAddress><serverPort>2121</serverPort><userName>bts</userName>
        <password>******</password><targetFolder>in\\orders</targetFolder><fileMask>*.csv</fileMask><passiveMode>True</passiveMode>
        <useSsl>True</useSsl><pollingInterval>2</pollingInterval><pollingUnitOfMeasure>Minutes</pollingUnitOfMeasure></Config>";
    let fingerprint = "47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU";
    let host_key = format!("ssh-ed25519 255 {fingerprint}=");
    let sftp = [
        ("ServerAddress", "sftp.example"),
        ("UserName", "bts"),
        ("FolderPath", "/out"),
        ("TargetFileName", "%SourceFileName%"),
    ];
    let with_key =
        [&sftp[..], &[("ClientAuthenticationMode", "PublicKeyAuthentication"), ("SSHServerHostKey", &host_key)]]
            .concat();
    let mail = [
        ("SMTPHost", "mail.example:2525"),
        ("From", "bus@example.com"),
        ("Subject", "{{Order}}"),
        ("EmailBodyText", "See the file"),
        ("MessagePartsAttachments", "1"),
    ];
    let bus = [("SharedAccessKeyName", "listen"), ("SharedAccessKey", "hunter2")];
    let receiving = [
        receive("Ftp", false, "FTP", "ftp://ftp.example:2121/in/*.csv", &[("AdapterConfig", ftp)]),
        receive("Topic", false, "SB-Messaging", "sb://shop.bus.example/orders/Subscriptions/erp", &bus),
    ];
    let sending = [
        send("Sftp", false, &transport("", "SFTP", "sftp://sftp.example/out", &with_key), ""),
        send("AnyHost", false, &transport("", "SFTP", "sftp://sftp.example/out", &sftp), ""),
        send("Mail", false, &transport("", "SMTP", "mailto:a@example.com;b@example.com", &mail), ""),
        send("Handler", false, &transport("", "SMTP", "mailto:a@example.com", &[]), ""),
        send("Queue", false, &transport("", "SB-Messaging", "sb://shop.bus.example/invoices", &bus), ""),
        send(
            "Proxied",
            false,
            &transport("", "HTTP", "https://a.example/", &[("UseProxy", "-1"), ("ProxyName", "proxy.example")]),
            "",
        ),
    ];
    let (import, document) = import(&idle_server(), &receiving, &sending);
    assert!(
        !import.to_string().contains("hunter2") && !import.to_string().contains("left out"),
        "{}",
        import["report"]
    );
    let expected = json!({
        "Ftp": {
            "use": "ftp", "host": "{{Constant.FtpHost}}", "port": 2121, "encryption": "starttls", "authentication": "Ftp",
            "folder": "in/orders", "pattern": "*.csv", "poll": "2m",
        },
        "Topic": { "use": "amqp10", "host": "{{Constant.TopicHost}}", "authentication": "Topic", "address": "orders/Subscriptions/erp" },
        "Sftp": {
            "use": "sftp", "host": "{{Constant.SftpHost}}", "authentication": "Sftp", "host_key": format!("SHA256:{fingerprint}"),
            "folder": "/out", "file_name": "{{coalesce(Context.FileName, '%SourceFileName%')}}",
        },
        "Mail": {
            "use": "smtp", "host": "{{Constant.MailHost}}", "port": 2525, "encryption": "none", "from": "bus@example.com",
            "to": "a@example.com;b@example.com", "subject": "{{\"{{\"}}Order}}", "text": "See the file",
            "attachments": [{ "name": "{{coalesce(Context.FileName, 'body')}}" }],
        },
        "Queue": { "use": "amqp10", "host": "{{Constant.TopicHost}}", "authentication": "Queue", "address": "invoices" },
        "Proxied": { "use": "http", "url": "{{Constant.ProxiedUrl}}", "proxy": "http://proxy.example:80", "content_type": "text/xml" },
    });
    for (name, adapter) in expected.as_object().unwrap() {
        assert_eq!(&document["ports"][name]["adapter"], adapter);
        assert_ne!(document["ports"][name]["state"], "disabled", "{name}");
    }
    assert_eq!(document["authentications"]["Sftp"]["private_key"], "${SHOP_SFTP_PRIVATE_KEY}");
    assert_contains(
        &line(&import, "AnyHost"),
        "unsupported: The bindings do not have the server's SHA-256 fingerprint",
    );
    assert_contains(&line(&import, "Handler"), "unsupported: Its mail server or sender was set on the send handler");
}
