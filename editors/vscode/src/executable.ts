/** Finds the `dmalens` to run. */

import { execFile } from "node:child_process";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";

const WINDOWS = process.platform === "win32";
const SUFFIX = WINDOWS ? ".exe" : "";
const IN_ENVIRONMENT = path.join(WINDOWS ? "Scripts" : "bin", `dmalens${SUFFIX}`);
const HOW_TO_INSTALL = 'Run "pip install ." in a checkout of dmalens, or say where it is installed.';

export interface Executable {
  path: string;
  version: string;
}

/** Throws an error whose message tells the user what to do. `cwd` is outside the workspace. */
export async function findExecutable(cwd: string): Promise<Executable> {
  const folders = (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri.fsPath);
  const setting = vscode.workspace.getConfiguration("dmalens").get("path", "").trim();
  const candidates = setting ? named(setting, folders) : [...folders.flatMap(inEnvironments), ...onPath("dmalens")];
  const present = candidates.filter(isExecutable);
  const found = present.find((file) => vscode.workspace.isTrusted || !folders.some((folder) => holds(folder, file)));
  if (found !== undefined) {
    return { path: found, version: await versionOf(found, cwd) };
  }
  if (present.length > 0) {
    throw new UntrustedError("dmalens is installed inside this workspace, and is not run until you trust it.");
  }
  throw new Error(
    setting
      ? `The setting dmalens.path names "${setting}", which is not an executable file.`
      : `dmalens is not in this workspace's virtual environment or on PATH. ${HOW_TO_INSTALL}`,
  );
}

export class UntrustedError extends Error {}

function named(setting: string, folders: string[]): string[] {
  const file = setting.replace(/^~(?=[/\\])/, () => os.homedir()).replace(/^\$\{workspaceFolder\}/, ".");
  if (path.isAbsolute(file)) {
    return [file];
  }
  return file === path.basename(file) ? onPath(file) : folders.map((folder) => path.join(folder, file));
}

/** Whatever the environment is called; `.venv` sorts first. */
function inEnvironments(folder: string): string[] {
  const names = fs.existsSync(folder) ? fs.readdirSync(folder).sort() : [];
  return names
    .filter((name) => fs.existsSync(path.join(folder, name, "pyvenv.cfg")))
    .map((name) => path.join(folder, name, IN_ENVIRONMENT));
}

function onPath(name: string): string[] {
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  return folders.map((folder) => path.join(folder, name.endsWith(SUFFIX) ? name : name + SUFFIX));
}

function isExecutable(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** As written, or once links are followed. */
function holds(folder: string, file: string): boolean {
  const isBelow = (from: string, to: string) => {
    const way = path.relative(from, to);
    return way.split(path.sep)[0] !== ".." && !path.isAbsolute(way);
  };
  return isBelow(folder, file) || (fs.existsSync(folder) && isBelow(fs.realpathSync(folder), fs.realpathSync(file)));
}

/** A broken installation says why here, where a server would only close its connection. */
async function versionOf(file: string, cwd: string): Promise<string> {
  let printed: string;
  try {
    printed = (await promisify(execFile)(file, ["--version"], { cwd, timeout: 120_000 })).stdout.trim();
  } catch (error) {
    const cause = (error as Error).message.trim().split("\n").at(-1) ?? "";
    throw new Error(`${file} does not run: ${cause}`, { cause: error });
  }
  if (!printed.startsWith("dmalens ")) {
    throw new Error(`${file} is not dmalens. ${HOW_TO_INSTALL}`);
  }
  return printed;
}
