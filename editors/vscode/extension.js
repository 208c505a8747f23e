// @ts-check
const vscode = require("vscode");

/** @type {vscode.DebugAdapterDescriptorFactory} */
const adapter = {
  createDebugAdapterDescriptor() {
    const [command, ...args] = vscode.workspace.getConfiguration("tercet").get("command", ["tercet", "dap"]);
    return new vscode.DebugAdapterExecutable(command, args);
  },
};

/** @param {vscode.ExtensionContext} context */
exports.activate = (context) => {
  context.subscriptions.push(vscode.debug.registerDebugAdapterDescriptorFactory("tercet", adapter));
};
