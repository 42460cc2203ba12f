local user = require('user')

-- What is drawn, which may lag behind what Neovim has been told.
local function await_lens(part)
  user.await('the lens ' .. part, function()
    vim.cmd('redraw!')
    local marks = vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true })
    return vim.iter(marks):any(function(mark)
      local text = vim.inspect({ mark[4].virt_lines, mark[4].virt_text })
      return user.has(text, 'show pictures') and user.has(text, part)
    end)
  end)
end

vim.cmd.edit('copy.mlir')
await_lens('completes')
for _ = 1, 2 do
  vim.cmd([[silent 1;/len = 1024/s/len = 1024/len = 512/]])
  await_lens('deadlock')
  vim.cmd([[silent %s/len = 512/len = 1024/]])
  await_lens('completes')
end
