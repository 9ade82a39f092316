// Every server scenario of the MCP conformance suite, on each revision.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";

import { expectedFailures } from "./expected-failures.js";
import { isolated, runInstalled, withHTTPServer } from "./processes.js";
import { expected, group } from "./report.js";

const revisions = ["2025-11-25", "2026-07-28"];

const excuses = expectedFailures.flatMap(({ reason, saying, entries }) =>
  entries.map((entry) => {
    const [scenario, id] = entry.split(":");
    return { entry, scenario, id, reason, saying };
  }),
);

const token = randomUUID();

/** The suite cannot send a token, so it calls through this proxy. */
async function addingToken(origin) {
  const proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${token}` };
    const onward = request(origin + incoming.url, { method: incoming.method, headers }, (reply) => {
      outgoing.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.on("error", () => outgoing.destroy()).pipe(outgoing);
    });
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
    outgoing.on("close", () => onward.destroy());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return proxy;
}

export async function checkConformance() {
  const ran = new Set();
  for (const revision of revisions) {
    await group(`conformance ${revision}`, (check) =>
      withHTTPServer({ MCP_TRANSPORT: "STREAMABLE", MCP_AUTH_TOKEN: token }, async (origin) => {
        const proxy = await addingToken(origin);
        try {
          for (const { scenario, results } of await runSuite(`http://127.0.0.1:${proxy.address().port}/mcp`, revision)) {
            ran.add(scenario);
            await check(scenario, () => judge(scenario, results));
          }
        } finally {
          proxy.close().closeAllConnections();
        }
      }),
    );
  }
  await group("conformance", (check) =>
    check("each expected failure names a scenario that ran", () => {
      const unknown = excuses.filter(({ scenario }) => !ran.has(scenario)).map(({ entry }) => entry);
      assert(unknown.length === 0, unknown.join("\n"));
    }),
  );
}

/** Returns the results of each scenario: none if it crashed. */
async function runSuite(url, revision) {
  const options = isolated();
  const args = ["server", "--url", url, "--suite", "all", "--spec-version", revision, "--output-dir", options.cwd];
  const { status, stdout, stderr } = await runInstalled("conformance", args, options);
  const scenarios = Array.from(stdout.matchAll(/^=== Running scenario: (\S+) ===$/gm), (match) => match[1]);
  const announced = Number(stdout.match(/\((\d+) scenarios\)/)?.[1]);
  assert(announced > 0 && scenarios.length === announced, `the suite ended early, with ${status}\n${stderr}`);

  const files = readdirSync(options.cwd, { recursive: true });
  return scenarios.map((scenario) => {
    const file = files.find((name) => name.match(/^server-(.+)-\d{4}-\d\d-\d\dT[^/]+\/checks\.json$/)?.[1] === scenario);
    return { scenario, results: file ? JSON.parse(readFileSync(join(options.cwd, file), "utf8")) : [] };
  });
}

function judge(scenario, results) {
  const textOf = (result) => result.errorMessage ?? result.description;
  const covers = (excuse, result) => (excuse.id ?? result.id) === result.id && excuse.saying.test(textOf(result));
  const listed = excuses.filter((excuse) => excuse.scenario === scenario);
  const faults = results.filter(({ status }) => status === "FAILURE" || status === "WARNING");

  const problems = [
    ...faults.filter((fault) => !listed.some((excuse) => covers(excuse, fault))).map((fault) => `${fault.id}: ${textOf(fault)}`),
    ...listed.filter((excuse) => !faults.some((fault) => covers(excuse, fault))).map(({ entry }) => `${entry} does not fail as expected-failures.js says`),
  ];
  assert(problems.length === 0, problems.join("\n"));

  const whole = listed.find((excuse) => !excuse.id);
  if (whole) return expected(whole.reason);
  const passed = results.filter(({ status }) => status === "SUCCESS").length;
  assert(passed > 0, "the scenario checked nothing");
  return `${passed} checks${faults.length > 0 ? `, and ${faults.length} that fail as expected` : ""}`;
}
