local M = {}

--- Nil if the user starts the server with a function.
---@return string?
function M.name()
  local cmd = vim.lsp.config.dmalens.cmd
  return type(cmd) == 'table' and cmd[1] or nil
end

---@return string?
function M.problem()
  local name = M.name()
  if name and vim.fn.executable(name) == 0 then
    return ('dmalens: `%s` was not found.'):format(name)
  end
end

return M
