-- What the server last said of each buffer.
local M = {}

---@param status {uri: string, state: string, verdict: string?}
function M.record(status)
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if vim.uri_from_bufnr(buffer) == status.uri then
      local verdict = type(status.verdict) == 'string' and status.verdict or ''
      vim.b[buffer].dmalens_status = status.state == 'idle' and verdict or status.state
      vim.api.nvim_exec_autocmds('User', { pattern = 'DmalensStatus', data = { buf = buffer, state = status.state } })
      vim.cmd.redrawstatus({ bang = true })
    end
  end
end

return M
