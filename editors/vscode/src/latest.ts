import * as vscode from "vscode";

/** A request that waits for a pause before it is sent, and that the next one cancels. */
export class LatestRequest {
  private timer: NodeJS.Timeout | undefined;
  private source: vscode.CancellationTokenSource | undefined;

  start<Result>(
    pause: number,
    send: (token: vscode.CancellationToken) => Promise<Result>,
    onResult: (result: Result) => void,
    onError?: (error: Error) => void,
  ): void {
    this.dispose();
    const { token } = (this.source = new vscode.CancellationTokenSource());
    this.timer = setTimeout(() => {
      send(token).then(
        (result) => {
          if (!token.isCancellationRequested) onResult(result);
        },
        (error: unknown) => {
          if (!token.isCancellationRequested) onError?.(error as Error);
        },
      );
    }, pause);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.source?.cancel();
  }
}
