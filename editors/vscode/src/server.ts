/** Starts and stops the language server, and carries what dmalens adds to the protocol. */

import * as vscode from "vscode";
import {
  DidChangeConfigurationNotification,
  ExecuteCommandRequest,
  LanguageClient,
  RevealOutputChannelOn,
  State,
} from "vscode-languageclient/node";
import { findExecutable, UntrustedError } from "./executable";

export interface FileStatus {
  uri: string;
  state: "analyzing" | "simulating" | "idle";
  verdict?: string | null;
  level?: "error" | "warning" | "unknown" | "clear";
}

/** The argument of the server's commands. */
export interface Subject {
  uri: string;
  entry?: string;
  show?: string;
  position?: { line: number; character: number };
}

export type Health = { state: "starting" } | { state: "running"; detail: string } | { state: "down"; detail: string };

export const DOCUMENTS = ["file", "untitled"].map((scheme) => ({ scheme, language: "mlir" }));

export function isServed(document: vscode.TextDocument): boolean {
  return vscode.languages.match(DOCUMENTS, document) > 0;
}

export class Server {
  health: Health = { state: "starting" };
  private client: LanguageClient | undefined;
  private lastChange = Promise.resolve();
  private readonly healthChanged = new vscode.EventEmitter<Health>();
  private readonly fileChanged = new vscode.EventEmitter<FileStatus>();
  readonly onHealth = this.healthChanged.event;
  readonly onFileStatus = this.fileChanged.event;

  /** The server runs in `cwd`, not in the workspace, where Python might import the workspace's files. */
  constructor(
    private readonly log: vscode.LogOutputChannel,
    private readonly cwd: string,
  ) {}

  /** Restarts are queued, so that two in a row leave one server. */
  restart(): Promise<void> {
    return (this.lastChange = this.lastChange.then(() => this.stopClient()).then(() => this.startClient()));
  }

  stop(): Promise<void> {
    return (this.lastChange = this.lastChange.then(() => this.stopClient()));
  }

  /** The server asks for the new values. */
  async settingsChanged(): Promise<void> {
    await this.lastChange;
    if (this.health.state === "running") {
      await this.client?.sendNotification(DidChangeConfigurationNotification.type, { settings: null });
    }
  }

  /** Waits for a server that is starting. Throws an error that says why there is none. */
  async ready(): Promise<LanguageClient> {
    await this.lastChange;
    // After a crash, the client starts the server again by itself.
    if (this.health.state === "starting") await this.client?.start();
    if (this.client === undefined || this.health.state === "down") {
      throw new Error(this.health.state === "down" ? this.health.detail : "The server is restarting.");
    }
    return this.client;
  }

  async execute<Result>(command: string, subject: Subject, token: vscode.CancellationToken): Promise<Result> {
    const client = await this.ready();
    const params = { command, arguments: [subject] };
    return (await client.sendRequest(ExecuteCommandRequest.type, params, token)) as Result;
  }

  private async startClient(): Promise<void> {
    this.report({ state: "starting" });
    try {
      const { path, version } = await findExecutable(this.cwd);
      this.log.info(`Starting ${version} at ${path}`);
      this.client = this.createClient(path, `${version}\n${path}`);
      await this.client.start();
    } catch (error) {
      const detail = (error as Error).message;
      this.log.error(detail);
      this.report({ state: "down", detail });
      void (error instanceof UntrustedError ? offerTrust(detail) : offerRemedies(detail));
    }
  }

  private createClient(command: string, detail: string): LanguageClient {
    const client = new LanguageClient(
      "dmalens",
      { command, args: ["server"], options: { cwd: this.cwd } },
      {
        documentSelector: DOCUMENTS,
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        middleware: {
          provideCompletionItem: async (document, position, context, token, next) =>
            withSignatureHelp(await next(document, position, context, token)),
        },
      },
    );
    client.onNotification("dmalens/status", (status: FileStatus) => {
      this.fileChanged.fire(status);
    });
    client.onDidChangeState(({ newState }) => {
      if (this.client !== client) {
        return;
      }
      if (newState === State.Running) {
        this.report({ state: "running", detail });
      } else if (newState === State.Starting) {
        this.report({ state: "starting" });
      } else {
        this.report({ state: "down", detail: "The server has stopped. Its log may say why." });
      }
    });
    return client;
  }

  private async stopClient(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // A server that does not answer is killed.
    await client?.dispose().catch((error: unknown) => {
      this.log.warn(`The server did not stop in good order: ${String(error)}`);
    });
  }

  private report(health: Health): void {
    this.health = health;
    this.healthChanged.fire(health);
  }
}

type Completions = vscode.CompletionItem[] | vscode.CompletionList | null | undefined;

/** A snippet types the bracket that would have opened the help. */
function withSignatureHelp(found: Completions): Completions {
  for (const item of Array.isArray(found) ? found : (found?.items ?? [])) {
    if (item.kind === vscode.CompletionItemKind.Function) {
      item.command = { title: "Show the op's forms", command: "editor.action.triggerParameterHints" };
    }
  }
  return found;
}

export async function offerTrust(problem: string): Promise<void> {
  if (await vscode.window.showWarningMessage(problem, "Manage Workspace Trust")) {
    await vscode.commands.executeCommand("workbench.trust.manage");
  }
}

async function offerRemedies(problem: string): Promise<void> {
  const choice = await vscode.window.showErrorMessage(problem, "Locate dmalens…", "Try Again");
  if (choice === "Try Again") {
    await vscode.commands.executeCommand("dmalens.restart");
  } else if (choice !== undefined) {
    const [file] = (await vscode.window.showOpenDialog({ title: "The dmalens executable", openLabel: "Use" })) ?? [];
    if (file !== undefined) {
      const settings = vscode.workspace.getConfiguration("dmalens");
      const isGlobal = settings.inspect("path")?.workspaceValue === undefined;
      await settings.update("path", file.fsPath, isGlobal);
    }
  }
}
