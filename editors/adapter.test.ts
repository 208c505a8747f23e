// Drives `tercet dap` with VS Code's own test client. TERCET names the binary.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test, type TestContext } from "node:test";

import { DebugClient } from "@vscode/debugadapter-testsupport";
import type { DebugProtocol } from "@vscode/debugprotocol";

const binary = resolve(process.env.TERCET ?? "../target/debug/tercet");
const folder = mkdtempSync(join(tmpdir(), "tercet-"));
const thread = { threadId: 1 };
after(() => rmSync(folder, { recursive: true }));

function file(name: string, text: string): string {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

class Client extends DebugClient {
  printed = "";
  private readonly adapter = spawn(binary, ["dap", "--allow-run"], { stdio: ["pipe", "pipe", "inherit"] });

  constructor(context: TestContext) {
    super(binary, "dap", "tercet");
    this.defaultTimeout = 60_000;
    this.connect(this.adapter.stdout, this.adapter.stdin);
    this.on("output", ({ body }: DebugProtocol.OutputEvent) => (this.printed += body.output));
    context.after(() => void this.adapter.stdin.end());
  }

  // The base class sets a timer that outlives the event, and so would keep the test running.
  override waitForEvent(event: string): Promise<DebugProtocol.Event> {
    return new Promise((done) => this.once(event, done));
  }

  write(bytes: string): void {
    this.adapter.stdin.write(bytes);
  }

  async begin(configuration: object): Promise<void> {
    await Promise.all([this.configurationSequence(), this.launch(configuration)]);
  }

  /** Makes a request, and expects the program to stop for this reason on this line. */
  async stops(request: Promise<unknown>, reason: string, line?: number): Promise<void> {
    await Promise.all([this.assertStoppedLocation(reason, { line }), request]);
  }

  async scope(name: string): Promise<Record<string, string>> {
    const scopes = (await this.scopesRequest({ frameId: 1 })).body.scopes;
    const { variablesReference } = scopes.find((scope) => scope.name === name) ?? assert.fail(`no scope ${name}`);
    const { variables } = (await this.variablesRequest({ variablesReference })).body;
    return Object.fromEntries(variables.map((variable) => [variable.name, variable.value]));
  }
}

const options = { timeout: 60_000 };

test("a breakpoint set while it runs, a step back, and a restart", options, async (context) => {
  const client = new Client(context);
  const program = file("count.bund", "'' input println\n0 :> n\n{\n  n 1 + := n\n  n drop true\n} for\n");
  await Promise.all([client.waitForEvent("output"), client.begin({ program, input: file("input", "hello\n") })]);
  const breakpoints = [{ line: 5 }, { line: 99 }];
  const set = client.setBreakpointsRequest({ source: { path: program }, breakpoints });
  await client.stops(set, "breakpoint", 5);
  assert.deepEqual((await set).body.breakpoints.map((breakpoint) => breakpoint.verified), [true, false]);

  const { n } = await client.scope("locals");
  await client.stops(client.stepBackRequest(thread), "step", 4);
  assert.deepEqual(await client.scope("stack main"), { 1: n });
  await client.stops(client.stepInRequest(thread), "step", 5);
  await client.stops(client.continueRequest(thread), "breakpoint", 5);
  await client.stops(client.reverseContinueRequest(thread), "breakpoint", 5);
  assert.equal((await client.evaluateRequest({ expression: "n", frameId: 1 })).body.result, n);
  assert.equal(client.printed, "hello\n");

  await client.stops(client.restartRequest({}), "breakpoint", 5);
  assert.deepEqual(await client.scope("locals"), { n: "1" });
  assert.equal(client.printed, "hello\nhello\n");
  await client.setBreakpointsRequest({ source: { path: program }, breakpoints: [] });
  await client.continueRequest(thread);
  await client.stops(client.pauseRequest(thread), "pause");
});

test("a pause ends a sleep", options, async (context) => {
  const client = new Client(context);
  const program = file("sleep.bund", ":asleep println\n1000 sleep");
  await Promise.all([client.waitForEvent("output"), client.begin({ program })]);
  await client.stops(client.pauseRequest(thread), "pause");
});

test("a command that the program starts cannot reach the protocol's streams", options, async (context) => {
  const client = new Client(context);
  const cat = Buffer.from("cat").readIntLE(0, 3);
  const run = `LQI $R5,${cat}\nSQ $R5,$HS\nMOV $R2,$HS\nLBI $R1,2\nINT 2`;
  const program = file("cat.asm", `${run}\nMOV $R2,$R3\nLBI $R1,20\nINT 0\nHALT`);
  await Promise.all([client.waitForEvent("terminated"), client.begin({ program })]);
  assert.equal(client.printed, "0");
});

test("HEC's calls, registers, memory and instructions", options, async (context) => {
  const client = new Client(context);
  const program = resolve("../examples/hec/factorial.asm");
  await client.hitBreakpoint({ program }, { path: program, line: 15 });
  assert.equal((await client.scope("registers")).$R2, "20");
  assert.equal((await client.send("readMemory", { memoryReference: "0x0", count: 3 })).body.data, "AAkU");
  const asked = { memoryReference: "0x0", instructionOffset: -1, instructionCount: 3 };
  const { instructions = [] } = (await client.disassembleRequest(asked)).body ?? {};
  assert.deepEqual(instructions.map((line) => line.instruction), ["", "LBI $R2,20", "PUSHQ $R2"]);
  await client.stops(client.nextRequest(thread), "step", 17);
  await client.stops(client.stepBackRequest(thread), "step", 54);
  await client.stops(client.stepOutRequest(thread), "step", 17);
  await Promise.all([client.waitForEvent("terminated"), client.continueRequest(thread)]);
  assert.equal(client.printed, "2432902008176640000\n");
});

test("a fault stops the program, and one can step back from it", options, async (context) => {
  const client = new Client(context);
  await client.stops(client.begin({ program: file("fault.oct", "nop\ndivi 0, r1") }), "exception", 2);
  await client.stops(client.stepBackRequest(thread), "entry", 1);
});

test("a malformed request gets a message, and debugging goes on", options, async (context) => {
  const client = new Client(context);
  await assert.rejects(client.nextRequest(thread), /no program has been launched/);
  await assert.rejects(client.send("launch", { program: 7 }), /bad arguments/);
  await assert.rejects(client.send("launch", { program: file("bad.bund", "{") }), /bad\.bund:1/);
  await client.stops(client.begin({ program: file("good.bund", "1\n2"), stopOnEntry: true }), "entry", 1);
  await assert.rejects(client.send("juggle"), /unknown request/);
  await assert.rejects(client.variablesRequest({ variablesReference: 98 }), /no scope/);
  await assert.rejects(client.send("readMemory", { memoryReference: "0", count: 1 }), /no addresses/);
  client.write("Content-Length: 3\r\n\r\n{x}Content-Length: many\r\n\r\n");
  await client.stops(client.nextRequest(thread), "step", 2);
  assert.match(client.printed, /no request.*\n.*Content-Length/);
});
