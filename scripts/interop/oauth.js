// The TypeScript SDK's client logs in through a real identity provider on loopback.
import assert from "node:assert/strict";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import Provider from "oidc-provider";

import { withHTTPServer } from "./processes.js";
import { group } from "./report.js";

const scopes = ["proxmox:read-only", "proxmox:read-execute", "proxmox:full"];
const callback = "http://127.0.0.1/callback"; // never called: the code is taken from the redirect

export async function checkOAuth() {
  await group("SDK, OAuth", (check) =>
    withProvider((issuer) =>
      withHTTPServer({ MCP_TRANSPORT: "streamable", MCP_OAUTH_ISSUER: issuer, MCP_OAUTH_AUDIENCE: "proxmox-mcp" }, async (origin) => {
        const url = new URL("/mcp", origin);
        for (const [user, has, lacks] of [
          ["read-only", "guest_list", "guest_power"],
          ["read-execute", "guest_power", "guest_delete"],
          ["full", "guest_delete"],
        ]) {
          await check(`a login with proxmox:${user} gets that tier`, () =>
            loggedIn(url, user, async (client) => {
              const names = (await client.listTools()).tools.map((tool) => tool.name);
              assert(names.includes(has) && !names.includes(lacks), names.join(" "));
            }),
          );
        }
        await check("the history names the subject", () =>
          loggedIn(url, "full", async (client) => {
            await client.callTool({ name: "snapshot_create", arguments: { guests: "web-01", name: "by-oauth" } });
            assert.match((await client.callTool({ name: "change_list", arguments: {} })).content[0].text, /by oauth:full/);
          }),
        );
      }),
    ),
  );
}

/** Runs a provider whose users are named after the one scope that each may have. */
async function withProvider(use) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const provider = new Provider(issuer, {
    scopes,
    jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
    cookies: { keys: [randomUUID()] },
    ttl: { AccessToken: 600, Grant: 600, Interaction: 600, Session: 600 },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      resourceIndicators: { getResourceServerInfo: () => ({ audience: "proxmox-mcp", scope: scopes.join(" "), accessTokenFormat: "jwt" }) },
    },
  });
  const serve = provider.callback();
  server.on("request", async (request, response) => {
    if (!request.url.startsWith("/interaction/")) return serve(request, response);
    const { params } = await provider.interactionDetails(request, response);
    const accountId = params.login_hint;
    const [granted, denied] = [`proxmox:${accountId}`, scopes.filter((scope) => scope !== `proxmox:${accountId}`).join(" ")];
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(granted);
    grant.rejectOIDCScope(denied);
    grant.addResourceScope(params.resource, granted);
    grant.rejectResourceScope(params.resource, denied);
    await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
  });
  try {
    await use(issuer);
  } finally {
    server.closeAllConnections();
    server.close();
  }
}

/** Connects a client that knows only the server's URL, and has to find the rest. */
async function loggedIn(url, user, use) {
  const kept = {};
  const authProvider = {
    redirectUrl: callback,
    clientMetadata: { redirect_uris: [callback], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => (kept.verifier = verifier),
    redirectToAuthorization: async (page) => (kept.code = await browse(page, user)),
  };
  const first = new StreamableHTTPClientTransport(url, { authProvider });
  await assert.rejects(new Client({ name: "interop", version: "1" }).connect(first), UnauthorizedError);
  await first.finishAuth(kept.code);

  const client = new Client({ name: "interop", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(url, { authProvider }));
  try {
    await use(client);
  } finally {
    await client.close();
  }
}

/** Follows the provider's redirects as a browser would, and returns the code. */
async function browse(page, user) {
  const cookies = new Map();
  page.searchParams.set("login_hint", user);
  while (!page.href.startsWith(callback)) {
    const response = await fetch(page, { redirect: "manual", headers: { cookie: [...cookies.values()].join("; ") } });
    assert(response.headers.has("location"), await response.text());
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    page = new URL(response.headers.get("location"), page);
  }
  return page.searchParams.get("code") ?? assert.fail(page.search);
}
