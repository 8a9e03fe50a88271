// VS Code takes a debugger only from an extension. All that this one does is start `borescope dap`.
const { execFile } = require("node:child_process");
const vscode = require("vscode");

/** @param {vscode.ExtensionContext} context */
exports.activate = (context) => {
  context.subscriptions.push(
    vscode.debug.registerDebugAdapterDescriptorFactory("borescope", {
      createDebugAdapterDescriptor({ configuration: { server }, workspaceFolder }) {
        const command = vscode.workspace.getConfiguration("borescope").get("path", "borescope");
        // VS Code says nothing of an adapter that it cannot find.
        execFile(command, ["dap", "--help"], (error) => {
          if (error) vscode.window.showErrorMessage(`${error.message}. Install borescope, or set borescope.path.`);
        });
        const args = server ? ["dap", `--server=${server}`] : ["dap"];
        return new vscode.DebugAdapterExecutable(command, args, { cwd: workspaceFolder?.uri.fsPath });
      },
    }),
  );
};
