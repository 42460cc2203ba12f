/** The status bar's item: the state of the server, or its verdict on the file in front. */

import * as vscode from "vscode";
import { FileStatus, isServed, Server } from "./server";

export function createStatusItem(server: Server): vscode.Disposable {
  const files = new Map<string, FileStatus>();
  const item = vscode.window.createStatusBarItem("dmalens.status", vscode.StatusBarAlignment.Left);
  item.name = "dmalens";
  item.command = "dmalens.showMenu";

  function show(): void {
    const document = documentInFront((one) => isServed(one) || files.has(one.uri.toString()));
    const health = server.health;
    if (document === undefined) {
      item.hide();
      return;
    }
    const isDown = health.state === "down";
    item.backgroundColor = isDown ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    item.tooltip = health.state === "starting" ? undefined : health.detail;
    if (health.state === "running") {
      item.text = describe(files.get(document.uri.toString()));
    } else {
      item.text = isDown ? "$(circle-slash) dmalens: not running" : "$(loading~spin) dmalens: starting";
    }
    item.show();
  }

  show();
  return vscode.Disposable.from(
    item,
    vscode.commands.registerCommand("dmalens.showMenu", () => showMenu(server)),
    vscode.window.onDidChangeActiveTextEditor(show),
    vscode.window.onDidChangeVisibleTextEditors(show),
    vscode.workspace.onDidOpenTextDocument(show),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      const uri = document.uri.toString();
      // The server hears of no edit of a script, so its verdict is of the text that was run.
      if (contentChanges.length > 0 && !isServed(document) && files.has(uri)) {
        files.set(uri, { uri, state: "idle", verdict: "not checked since this edit" });
        show();
      }
    }),
    vscode.workspace.onDidCloseTextDocument((document) => files.delete(document.uri.toString())),
    server.onHealth(() => {
      files.clear();
      show();
    }),
    server.onFileStatus((status) => {
      files.set(vscode.Uri.parse(status.uri).toString(), status);
      show();
    }),
  );
}

/** While the pictures or the output have the focus, that is the file beside them. */
export function documentInFront(isWanted = isServed): vscode.TextDocument | undefined {
  const active = vscode.window.activeTextEditor;
  const editors = active && active.document.uri.scheme !== "output" ? [active] : vscode.window.visibleTextEditors;
  return editors.map((editor) => editor.document).find(isWanted);
}

const ICONS = { error: "error", warning: "warning", unknown: "question", clear: "check" };

function describe(status: FileStatus | undefined): string {
  if (status?.state !== "idle") {
    return `$(loading~spin) dmalens: ${status?.state ?? "analyzing"}`;
  }
  return `$(${ICONS[status.level ?? "unknown"]}) dmalens: ${status.verdict?.replaceAll("`", "") ?? "no verdict"}`;
}

async function showMenu(server: Server): Promise<void> {
  const forScript = [
    { label: "$(graph) Check Python Design", command: "dmalens.checkScript" },
    { label: "$(play) Simulate Python Design", command: "dmalens.simulateScript" },
  ];
  const forFile = [
    { label: "$(graph) Show Pictures", command: "dmalens.showPictures" },
    { label: "$(play) Simulate", command: "dmalens.runSimulation" },
    { label: "$(lightbulb-autofix) Apply All Safe Fixes", command: "dmalens.fixAll" },
  ];
  const forServer = [
    { label: "$(refresh) Restart Server", command: "dmalens.restart" },
    { label: "$(output) Show Log", command: "dmalens.showLog" },
    { label: "$(gear) Settings", command: "workbench.action.openSettings", argument: "@ext:dmalens.dmalens" },
  ];
  const health = server.health;
  const choice = await vscode.window.showQuickPick<{ label: string; command: string; argument?: string }>(
    health.state === "running" ? [...(documentInFront() ? forFile : forScript), ...forServer] : forServer,
    { placeHolder: health.state === "starting" ? "dmalens is starting" : health.detail.replace("\n", " at ") },
  );
  if (choice !== undefined) {
    await vscode.commands.executeCommand(choice.command, choice.argument);
  }
}
