import * as vscode from "vscode";
import { registerFileCommands } from "./commands";
import { Server } from "./server";
import { createStatusItem } from "./status";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("dmalens", { log: true });
  const server = (running = new Server(log, context.extensionPath));
  const restart = () => server.restart();
  context.subscriptions.push(
    log,
    createStatusItem(server),
    registerFileCommands(server),
    vscode.commands.registerCommand("dmalens.restart", restart),
    vscode.commands.registerCommand("dmalens.showLog", () => {
      log.show();
    }),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeConfiguration(async (event) => {
      if (event.affectsConfiguration("dmalens.path")) {
        await restart();
      } else if (event.affectsConfiguration("dmalens")) {
        await server.settingsChanged();
      }
    }),
  );
  void restart();
}

export function deactivate(): Promise<void> | undefined {
  return running?.stop();
}
