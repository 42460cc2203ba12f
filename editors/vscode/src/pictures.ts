/** The panel that shows the server's page for one file, and follows its edits and its cursor. */

import * as path from "node:path";
import * as vscode from "vscode";
import { LatestRequest } from "./latest";
import { isServed, Server, Subject } from "./server";

const VIEW_TYPE = "dmalens.pictures";
const OPTIONS = { enableScripts: true, localResourceRoots: [] };
const EDIT_PAUSE_MS = 500;
const CURSOR_PAUSE_MS = 80;

type PageMessage = { type: "ready" } | { type: "reveal"; line: number; column?: number };

export class PicturesPanel {
  private static current: PicturesPanel | undefined;
  private static memory: vscode.Memento | undefined;
  private readonly page = new LatestRequest();
  private readonly pattern = new LatestRequest();
  private readonly listeners: vscode.Disposable[];
  private column: vscode.ViewColumn | undefined;
  private hasPage = false;
  private isStale = false;

  /** There is one panel, which shows the file that was last in front. */
  static show(server: Server, document: vscode.TextDocument, entry: string | undefined): void {
    this.reveal(server, document).follow(document, entry);
  }

  /** The page of a script comes from running it, which the panel never does by itself. */
  static showScript(server: Server, document: vscode.TextDocument, html: string, wasAsked: boolean): void {
    const current = wasAsked ? this.reveal(server, document) : this.shows(document) ? this.current : undefined;
    if (current !== undefined) {
      current.page.dispose();
      current.follow(document);
      current.take(html);
    }
  }

  /** After a reload, VS Code brings the panel back with the page's own state, and the file is remembered here. */
  static restoreWith(server: Server, memory: vscode.Memento): vscode.Disposable {
    this.memory = memory;
    return vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
      deserializeWebviewPanel: async (panel) => {
        try {
          const { uri, entry } = memory.get<Subject>(VIEW_TYPE, { uri: "" });
          const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri, true));
          panel.webview.options = OPTIONS;
          this.current?.panel.dispose();
          this.current = new PicturesPanel(server, panel, document, entry);
          this.current.follow(document, entry);
        } catch {
          panel.dispose(); // Its file has gone.
        }
      },
    });
  }

  static shows(document: vscode.TextDocument): boolean {
    return this.current?.document === document;
  }

  private static reveal(server: Server, document: vscode.TextDocument): PicturesPanel {
    if (this.current === undefined) {
      const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
      const panel = vscode.window.createWebviewPanel(VIEW_TYPE, "Pictures", place, OPTIONS);
      this.current = new PicturesPanel(server, panel, document, undefined);
    }
    const { panel } = this.current;
    const wouldCover = !panel.visible && panel.viewColumn === vscode.window.activeTextEditor?.viewColumn;
    panel.reveal(wouldCover ? vscode.ViewColumn.Beside : undefined, true);
    return this.current;
  }

  private constructor(
    private readonly server: Server,
    private readonly panel: vscode.WebviewPanel,
    private document: vscode.TextDocument,
    private entry: string | undefined,
  ) {
    this.listeners = [
      panel.onDidDispose(() => {
        this.dispose();
      }),
      panel.onDidChangeViewState(() => {
        if (this.isStale) this.reload(0);
      }),
      panel.webview.onDidReceiveMessage((message: PageMessage) => this.receive(message)),
      vscode.workspace.onDidChangeTextDocument((event) => {
        if (event.document !== this.document || event.contentChanges.length === 0) return;
        if (isServed(this.document)) this.reload(EDIT_PAUSE_MS);
        else this.entitle(" (out of date)");
      }),
      vscode.workspace.onDidSaveTextDocument((saved) => {
        if (saved.fileName.endsWith(".toml")) this.reload(EDIT_PAUSE_MS);
      }),
      vscode.workspace.onDidChangeConfiguration((event) => {
        if (event.affectsConfiguration("dmalens")) this.reload(EDIT_PAUSE_MS);
      }),
      vscode.window.onDidChangeTextEditorSelection((event) => {
        if (event.textEditor.document === this.document) this.sendPattern();
      }),
      vscode.window.onDidChangeActiveTextEditor((editor) => {
        if (editor && editor.document !== this.document && isServed(editor.document)) this.follow(editor.document);
      }),
      server.onHealth((health) => {
        if (health.state === "running") this.reload(EDIT_PAUSE_MS);
      }),
    ];
  }

  private follow(document: vscode.TextDocument, entry?: string): void {
    if (document !== this.document || !this.hasPage) {
      this.hasPage = false;
      this.panel.webview.html = notice(
        isServed(document) ? "Simulating…" : "“Check Python Design” runs this file again.",
      );
    }
    this.document = document;
    this.entry = entry;
    this.column = this.editor()?.viewColumn;
    void PicturesPanel.memory?.update(VIEW_TYPE, { uri: document.uri.toString(), entry });
    this.entitle("");
    this.reload(0);
  }

  private reload(pause: number): void {
    this.isStale = !this.panel.visible;
    if (this.isStale || this.document.isClosed || !isServed(this.document)) {
      return;
    }
    this.page.start(
      pause,
      (token) => this.server.execute<{ html: string; isHalfTyped: boolean }>("dmalens.pictures", this.subject(), token),
      ({ html, isHalfTyped }) => {
        if (isHalfTyped && this.hasPage) this.entitle(" (out of date)");
        else this.take(html);
      },
      (error) => {
        if (this.entry !== undefined) {
          this.follow(this.document); // it may have been renamed
        } else if (this.hasPage) {
          this.entitle(" (out of date)");
        } else {
          this.panel.webview.html = notice(error.message);
        }
      },
    );
  }

  private take(html: string): void {
    this.hasPage = true;
    this.entitle("");
    this.panel.webview.html = html;
  }

  private sendPattern(): void {
    if (this.panel.visible && isServed(this.document) && this.editor() !== undefined) {
      this.pattern.start(
        CURSOR_PAUSE_MS,
        (token) => this.server.execute("dmalens.pattern", this.subject(), token),
        (pattern) => void this.panel.webview.postMessage({ type: "pattern", pattern }),
      );
    }
  }

  private async receive(message: PageMessage): Promise<void> {
    if (message.type === "ready") {
      this.sendPattern();
      return;
    }
    // The page counts characters, and VS Code counts UTF-16 units.
    const line = this.document.lineAt(Math.min(Math.max(message.line, 1), this.document.lineCount) - 1);
    const before = Array.from(line.text).slice(0, (message.column ?? 1) - 1);
    const place = new vscode.Position(line.lineNumber, before.join("").length);
    const viewColumn = this.editor()?.viewColumn ?? this.column;
    await vscode.window.showTextDocument(this.document.uri, { viewColumn, selection: new vscode.Range(place, place) });
  }

  private subject(): Subject {
    const cursor = this.editor()?.selection.active;
    const position = cursor && { line: cursor.line, character: cursor.character };
    return { uri: this.document.uri.toString(), entry: this.entry, position };
  }

  private editor(): vscode.TextEditor | undefined {
    const editors = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors];
    return editors.find((editor) => editor?.document === this.document);
  }

  private entitle(remark: string): void {
    this.panel.title = `Pictures: ${path.basename(this.document.fileName)}${remark}`;
  }

  private dispose(): void {
    PicturesPanel.current = undefined;
    vscode.Disposable.from(this.page, this.pattern, ...this.listeners).dispose();
  }
}

function notice(text: string): string {
  const escaped = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return `<!DOCTYPE html><meta http-equiv="Content-Security-Policy" content="default-src 'none'"><p>${escaped}</p>`;
}
