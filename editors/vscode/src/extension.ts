import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import { registerFileCommands } from "./commands";
import { PicturesPanel } from "./pictures";
import { Scripts } from "./scripts";
import { isServed, Server } from "./server";
import { createStatusItem } from "./status";

const WATCH_KEY = /^\s*watch\s*=/m;

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("dmalens", { log: true });
  const server = new Server(log, context.extensionPath);
  const restart = () => (running = server).restart();
  const restartIfRunning = () => running?.restart();
  const start = () => {
    if (running === undefined) void restart();
  };
  const startIfNeeded = () => {
    if (vscode.workspace.textDocuments.some(isServed) || watchesFolders()) start();
  };
  context.subscriptions.push(
    log,
    createStatusItem(server),
    registerFileCommands(server),
    PicturesPanel.restoreWith(server, context.workspaceState),
    new Scripts(server, start),
    vscode.commands.registerCommand("dmalens.restart", restart),
    vscode.commands.registerCommand("dmalens.showLog", () => {
      log.show();
    }),
    vscode.workspace.onDidOpenTextDocument((document) => {
      if (isServed(document)) startIfNeeded();
    }),
    vscode.workspace.onDidGrantWorkspaceTrust(restartIfRunning),
    vscode.workspace.onDidChangeConfiguration(async (event) => {
      if (event.affectsConfiguration("dmalens.path")) {
        await restartIfRunning();
      } else if (event.affectsConfiguration("dmalens")) {
        startIfNeeded();
        await server.settingsChanged();
      }
    }),
  );
  startIfNeeded();
}

export function deactivate(): Promise<void> | undefined {
  return running?.stop();
}

/** Those who generate their IR may never open it, and still want its findings in their Python. */
function watchesFolders(): boolean {
  return (vscode.workspace.workspaceFolders ?? []).some(({ uri }) => {
    const project = textOf(path.join(uri.fsPath, "pyproject.toml"));
    return (
      vscode.workspace.getConfiguration("dmalens", uri).get("watch", []).length > 0 ||
      WATCH_KEY.test(textOf(path.join(uri.fsPath, "dmalens.toml"))) ||
      (project.includes("tool.dmalens") && WATCH_KEY.test(project))
    );
  });
}

function textOf(file: string): string {
  try {
    return fs.readFileSync(file, "utf-8");
  } catch {
    return "";
  }
}
