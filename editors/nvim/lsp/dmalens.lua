---@type vim.lsp.Config
return {
  cmd = { 'dmalens', 'server' },
  -- Python may import from the folder that it runs in, and opening a file should run none of a project's code.
  cmd_env = { PYTHONSAFEPATH = '1' },
  filetypes = { 'mlir' },
  root_markers = { 'dmalens.toml', 'pyproject.toml', '.git' },
  commands = {
    ['dmalens.showPictures'] = function(command, context)
      require('dmalens').pictures(command.arguments[1].entry, context.bufnr)
    end,
  },
  handlers = {
    ['dmalens/status'] = function(_, status)
      require('dmalens.status').record(status)
    end,
  },
}
