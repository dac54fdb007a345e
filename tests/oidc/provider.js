// A real OpenID Connect provider on loopback. It prints its address, and its login page takes `?user=NAME` as proof.
// Its arguments are the redirect address, and the user who is logged in when the page names none.
import { createServer } from "node:http";
import { argv, stdout } from "node:process";
import { URL } from "node:url";

import Provider from "oidc-provider";

const groups = { ann: ["order-desk", "other"], bob: ["other"] };
const server = createServer();
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const issuer = `http://127.0.0.1:${server.address().port}`;

const provider = new Provider(issuer, {
  clients: [
    { client_id: "wharf", client_secret: "client-secret", redirect_uris: [argv[2]] },
    { client_id: "port:1", client_secret: "s3cret +&%", grant_types: ["client_credentials"], response_types: [] },
  ],
  scopes: ["openid", "orders"],
  claims: { profile: ["preferred_username", "groups"] },
  features: { devInteractions: { enabled: false }, clientCredentials: { enabled: true }, introspection: { enabled: true } },
  pkce: { required: () => true },
  findAccount: (_context, id) => ({
    accountId: id,
    claims: () => ({ sub: `id-of-${id}`, preferred_username: id, groups: groups[id] }),
  }),
});
const handle = provider.callback();

server.on("request", async (request, response) => {
  const url = new URL(request.url, issuer);
  if (!url.pathname.startsWith("/interaction/")) {
    return handle(request, response);
  }
  const accountId = url.searchParams.get("user") ?? argv[3];
  const grant = new provider.Grant({ accountId, clientId: "wharf" });
  grant.addOIDCScope("openid profile email");
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
});
stdout.write(`${issuer}\n`);
