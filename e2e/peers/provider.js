// An OpenID Connect provider for a browser to sign in at: node provider.js SERVER_URL
// It prints its issuer. Whoever signs in is NAME@example.com, in the one group NAME.
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const http = createServer().listen(0, "127.0.0.1");
await once(http, "listening");
// To a browser, localhost is another site than the server's 127.0.0.1, as a real provider is.
const issuer = `http://localhost:${http.address().port}`;
const provider = new Provider(issuer, {
  clients: [{ client_id: "borescope", client_secret: "s3cret+/=", redirect_uris: [`${process.argv[2]}/login`] }],
  claims: { email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
  features: { devInteractions: { enabled: false } },
  pkce: { required: () => true },
  findAccount: (_, name) => ({
    accountId: name,
    claims: () => ({ sub: name, email: `${name}@example.com`, email_verified: true, groups: [name] }),
  }),
});
const standard = provider.callback();

http.on("request", async (request, response) => {
  const url = new URL(request.url, issuer);
  const accountId = url.searchParams.get("name");
  if (!url.pathname.startsWith("/interaction/")) return standard(request, response);
  if (accountId === null) {
    return response.writeHead(200, { "content-type": "text/html" }).end("<form><input name=name aria-label=Name>");
  }
  if (!accountId) return provider.interactionFinished(request, response, { error: "access_denied" });
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, {
    login: { accountId },
    consent: { grantId: await grant.save() },
  });
});
console.log(`issuer ${issuer}`);
