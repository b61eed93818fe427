// Reports OpenCode's events to `couldfail hook opencode`, and carries out its answers. `hooks.py` reads them.
import { execFile, spawnSync } from "node:child_process";

const QUICK_SECONDS = 30;
const FILE_TOOLS = ["read", "grep", "glob", "edit", "multiedit", "write", "apply_patch"];
// `opencode run` exits as soon as the agent is idle, so it neither waits for a hook nor takes another prompt.
const exitsWhenIdle = process.argv.includes("run");

function parsed(text) {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}

export const Couldfail = async ({ client, directory }, { command, timeout }) => {
  const roots = new Map(); // for each session, the one that the user began: a subagent works in its own
  const briefings = new Map();
  const turns = new Map(); // those under way, by session

  function ask(payload, seconds = QUICK_SECONDS) {
    const input = JSON.stringify({ cwd: directory, ...payload });
    const options = { cwd: directory, timeout: seconds * 1000, encoding: "utf8" };
    if (payload.event === "stop" && exitsWhenIdle) {
      return parsed(spawnSync("/bin/sh", ["-c", command], { ...options, input }).stdout);
    }
    return new Promise((resolve) => {
      const child = execFile("/bin/sh", ["-c", command], options, (_, output) => resolve(parsed(output)));
      child.stdin.on("error", () => {});
      child.stdin.end(input);
    });
  }

  async function rootOf(id) {
    if (!roots.has(id)) {
      const parent = (await client.session.get({ path: { id } }).catch(() => null))?.data?.parentID;
      roots.set(id, parent ? await rootOf(parent) : id);
    }
    return roots.get(id);
  }

  function tellUser(message) {
    if (message && exitsWhenIdle) console.error(message);
    else if (message) client.tui.showToast({ body: { message, variant: "warning", duration: 20000 } }).catch(() => {});
  }

  async function stop(session, { agent, model, text, follows_block }) {
    const payload = { event: "stop", session, text, follows_block, can_send_back: !exitsWhenIdle };
    const answer = exitsWhenIdle ? ask(payload, timeout) : await ask(payload, timeout);
    tellUser(answer.tell_user);
    if (answer.block) {
      const parts = [{ type: "text", text: answer.block }];
      await client.session.promptAsync({ path: { id: session }, body: { agent, model, parts } });
    }
  }

  return {
    async "chat.message"({ sessionID: session }, { message, parts }) {
      if ((await rootOf(session)) !== session) return;
      if (!briefings.has(session)) {
        const answer = await ask({ event: "session_start", session });
        briefings.set(session, answer.tell_agent);
        tellUser(answer.tell_user);
      }
      const text = parts.find((part) => part.type === "text")?.text ?? "";
      const follows_block = text.startsWith("couldfail: ");
      turns.set(session, { agent: message.agent, model: message.model, text: "", follows_block });
      if (!follows_block) await ask({ event: "prompt", session });
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      if (briefings.get(sessionID)) system.push(briefings.get(sessionID));
    },

    async "tool.execute.before"({ tool, sessionID, callID: call }, { args }) {
      if (tool !== "bash" && !FILE_TOOLS.includes(tool)) return;
      const answer = await ask({ event: "before_tool", session: await rootOf(sessionID), tool, call, args });
      if (answer.deny) throw new Error(answer.deny);
    },

    async "tool.execute.after"({ tool, sessionID, callID: call, args }, result) {
      if (FILE_TOOLS.includes(tool)) return;
      const ending = tool === "bash" ? { output: result?.output, exit: result?.metadata?.exit } : {};
      const session = await rootOf(sessionID);
      const answer = await ask({ event: "after_tool", session, tool, call, args, ...ending });
      if (answer.tell_agent) result.output += `\n\n${answer.tell_agent}`;
    },

    async "experimental.text.complete"({ sessionID }, { text }) {
      if (turns.has(sessionID)) turns.get(sessionID).text = text;
    },

    async event({ event: { type, properties } }) {
      const session = properties?.sessionID;
      const turn = turns.get(session);
      const isAborted = type === "session.error" && properties.error?.name === "MessageAbortedError";
      if (!turn || !(isAborted || type === "session.idle")) return;
      turns.delete(session);
      if (!isAborted) await stop(session, turn).catch(() => {});
    },
  };
};
