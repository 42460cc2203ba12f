/** Checks the designs of a Python file by running it. That takes a command, or an opt-in, and a trusted workspace. */

import * as path from "node:path";
import * as vscode from "vscode";
import type { CodeAction, Range } from "vscode-languageclient";
import { PicturesPanel } from "./pictures";
import { offerTrust, Server } from "./server";

// Saving a file that has nothing to do with an NPU, such as setup.py, must not run it.
const IMPORTS_IRON = /^\s*(from|import)\s+aie\b/m;
const SCRIPTS = { scheme: "file", language: "python" };

interface Result {
  failure: string | null;
  output: string;
  actions: CodeAction[];
  html?: string;
  text?: string;
}

export function isScript(document: vscode.TextDocument): boolean {
  return vscode.languages.match(SCRIPTS, document) > 0;
}

export class Scripts {
  private readonly output = vscode.window.createOutputChannel("dmalens script");
  private readonly listeners: { dispose(): unknown }[];
  /** By the file that they edit. An edit of that file drops them, as their places no longer hold. */
  private readonly actions = new Map<string, CodeAction[]>();
  private readonly runs = new Map<vscode.TextDocument, vscode.CancellationTokenSource>();

  constructor(
    private readonly server: Server,
    private readonly startServer: () => void,
  ) {
    this.listeners = [
      this.output,
      vscode.commands.registerCommand("dmalens.checkScript", () => this.onCommand("pictures")),
      vscode.commands.registerCommand("dmalens.simulateScript", () => this.onCommand("report")),
      vscode.workspace.onDidSaveTextDocument((document) => this.onSave(document)),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (contentChanges.length > 0) this.actions.delete(document.uri.toString());
      }),
      vscode.languages.registerCodeActionsProvider(SCRIPTS, {
        provideCodeActions: (document, range) => this.fixesAt(document, range),
      }),
    ];
  }

  dispose(): void {
    vscode.Disposable.from(...this.listeners).dispose();
  }

  private async onCommand(show: "pictures" | "report"): Promise<void> {
    const editors = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors];
    const document = editors.find((editor) => editor && isScript(editor.document))?.document;
    if (document === undefined) {
      void vscode.window.showInformationMessage("Open a saved Python file first.");
    } else if (!vscode.workspace.isTrusted) {
      void offerTrust("dmalens runs a Python file to check it, and does not until you trust this workspace.");
    } else if (!document.isDirty || (await document.save())) {
      await this.run(document, show, true);
    }
  }

  private async onSave(document: vscode.TextDocument): Promise<void> {
    const isWanted = vscode.workspace.getConfiguration("dmalens", document).get<boolean>("runOnSave", false);
    if (isWanted && vscode.workspace.isTrusted && isScript(document) && IMPORTS_IRON.test(document.getText())) {
      await this.run(document, PicturesPanel.shows(document) ? "pictures" : undefined, false);
    }
  }

  private async run(document: vscode.TextDocument, show: string | undefined, wasAsked: boolean): Promise<void> {
    this.startServer();
    this.runs.get(document)?.cancel();
    const source = new vscode.CancellationTokenSource();
    this.runs.set(document, source);
    const { version } = document;
    try {
      const subject = { uri: document.uri.toString(), show };
      const result = await this.server.execute<Result>("dmalens.runScript", subject, source.token);
      this.keep(result.actions, document, version);
      this.output.replace(result.output + (result.text ?? ""));
      if (result.html !== undefined) PicturesPanel.showScript(this.server, document, result.html, wasAsked);
      if (wasAsked && (result.text !== undefined || result.failure !== null)) this.output.show(true);
    } catch (error) {
      if (!source.token.isCancellationRequested) {
        void vscode.window.showErrorMessage(`${path.basename(document.fileName)}: ${(error as Error).message}`);
      }
    } finally {
      if (this.runs.get(document) === source) this.runs.delete(document);
    }
  }

  private keep(actions: CodeAction[], script: vscode.TextDocument, version: number): void {
    this.actions.clear();
    for (const action of script.version === version ? actions : []) {
      const uri = vscode.Uri.parse(Object.keys(action.edit?.changes ?? {})[0] ?? "").toString();
      this.actions.set(uri, [...(this.actions.get(uri) ?? []), action]);
    }
  }

  private fixesAt(document: vscode.TextDocument, { start, end }: vscode.Range): vscode.CodeAction[] {
    const isHere = ({ range }: { range: Range }) => range.start.line <= end.line && start.line <= range.end.line;
    const known = document.isDirty ? [] : (this.actions.get(document.uri.toString()) ?? []);
    return known
      .filter((one) => one.diagnostics?.some(isHere))
      .map(({ title, isPreferred, edit }) => {
        const action = new vscode.CodeAction(title, vscode.CodeActionKind.QuickFix);
        action.isPreferred = isPreferred;
        action.edit = new vscode.WorkspaceEdit();
        for (const { range, newText } of Object.values(edit?.changes ?? {}).flat()) {
          const { start: from, end: to } = range;
          action.edit.replace(
            document.uri,
            new vscode.Range(from.line, from.character, to.line, to.character),
            newText,
          );
        }
        return action;
      });
  }
}
