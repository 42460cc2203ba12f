/** The commands that work on a file. */

import * as vscode from "vscode";
import { PicturesPanel } from "./pictures";
import { Server, Subject } from "./server";
import { documentInFront } from "./status";

/** A code lens passes a subject, a menu the file's address, and the palette nothing. */
type Argument = Subject | vscode.Uri | undefined;

export function registerFileCommands(server: Server): vscode.Disposable {
  const report = vscode.window.createOutputChannel("dmalens simulation");
  return vscode.Disposable.from(
    report,
    onFile("dmalens.showPictures", (document, entry) => {
      PicturesPanel.show(server, document, entry);
    }),
    onFile("dmalens.runSimulation", (document, entry) =>
      simulate(server, { uri: document.uri.toString(), entry }, report),
    ),
    onFile("dmalens.fixAll", (document) =>
      fixAll(server, document).catch((error: unknown) => {
        void vscode.window.showErrorMessage(`Nothing was fixed. ${(error as Error).message}`);
      }),
    ),
  );
}

function onFile(id: string, run: (document: vscode.TextDocument, entry?: string) => unknown): vscode.Disposable {
  return vscode.commands.registerCommand(id, async (argument: Argument) => {
    const subject: Subject | undefined = argument instanceof vscode.Uri ? { uri: argument.toString() } : argument;
    const document = subject
      ? await vscode.workspace.openTextDocument(vscode.Uri.parse(subject.uri))
      : documentInFront();
    if (document === undefined) {
      void vscode.window.showInformationMessage("Open an MLIR file first.");
    } else {
      await run(document, subject?.entry ?? undefined);
    }
  });
}

async function simulate(server: Server, subject: Subject, report: vscode.OutputChannel): Promise<void> {
  const options = { location: vscode.ProgressLocation.Notification, title: "Simulating", cancellable: true };
  await vscode.window.withProgress(options, async (_, token) => {
    try {
      const { text } = await server.execute<{ text: string }>("dmalens.simulate", subject, token);
      // The output view scrolls to its end, so the verdicts are said there again.
      const verdicts = text.split("\n").filter((line) => line.startsWith("@"));
      report.replace([text.trimEnd(), "", ...verdicts].join("\n"));
      report.show(true);
    } catch (error) {
      if (!token.isCancellationRequested) void vscode.window.showErrorMessage((error as Error).message);
    }
  });
}

async function fixAll(server: Server, document: vscode.TextDocument): Promise<void> {
  await server.ready();
  const { uri, version } = document;
  const everything = new vscode.Range(0, 0, document.lineCount, 0);
  const actions = await vscode.commands.executeCommand<vscode.CodeAction[]>(
    "vscode.executeCodeActionProvider",
    uri,
    everything,
    "source.fixAll.dmalens",
    1, // how many to resolve
  );
  const edit = actions[0]?.edit;
  await server.ready(); // VS Code takes a server that has just gone for one with nothing to offer.
  if (edit === undefined || edit.size === 0) {
    void vscode.window.showInformationMessage("No finding in this file has a safe fix.");
  } else if (document.version !== version || !(await vscode.workspace.applyEdit(edit))) {
    void vscode.window.showWarningMessage("Nothing was fixed: the file changed meanwhile, or cannot be edited.");
  }
}
