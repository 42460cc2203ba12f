-- Neovim shows neither hints nor lenses until it is asked to.
local M = {}

local function refresh_lenses(buffer)
  local lenses, filter = vim.lsp.codelens, { bufnr = buffer }
  if not lenses.enable then
    lenses.refresh(filter) -- Neovim 0.11 does not follow edits by itself.
  elseif lenses.is_enabled(filter) then
    -- Neovim 0.12 draws a lens once for each edit, which is before the verdict is known.
    lenses.enable(false, filter)
    lenses.enable(true, filter)
  end
end

local function show_lenses(buffer, group)
  if vim.lsp.codelens.enable then
    vim.lsp.codelens.enable(true, { bufnr = buffer })
  end
  vim.api.nvim_create_autocmd('User', {
    group = group,
    pattern = 'DmalensStatus',
    callback = function(event)
      if event.data.buf == buffer and event.data.state == 'idle' then
        refresh_lenses(buffer)
      end
    end,
  })
end

local function help_after_completion(buffer, group)
  vim.api.nvim_create_autocmd('CompleteDone', {
    group = group,
    buffer = buffer,
    callback = function()
      local item = vim.tbl_get(vim.v.completed_item, 'user_data', 'nvim', 'lsp', 'completion_item')
      if vim.v.event.reason == 'accept' and item and item.kind == vim.lsp.protocol.CompletionItemKind.Function then
        vim.schedule(function()
          vim.lsp.buf.signature_help({ silent = true, focusable = false })
        end)
      end
    end,
  })
end

---@param client vim.lsp.Client
---@param buffer integer
function M.attach(client, buffer)
  local group = vim.api.nvim_create_augroup('dmalens.' .. buffer, {})
  if vim.g.dmalens_annotate ~= false and vim.g.dmalens_annotate ~= 0 then
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
    show_lenses(buffer, group)
    help_after_completion(buffer, group)
  end
  vim.api.nvim_create_autocmd('LspDetach', {
    group = group,
    buffer = buffer,
    callback = function(event)
      if event.data.client_id == client.id then
        vim.b[buffer].dmalens_status = nil
        vim.api.nvim_del_augroup_by_id(group)
      end
    end,
  })
end

return M
