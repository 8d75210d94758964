# Records docs/demo.gif. With poolguard on PATH, run: vhs docs/demo.tape
Output docs/demo.gif

Set Shell bash
Set FontFamily "DejaVu Sans Mono"
Set FontSize 15
Set Width 1300
Set Height 560
Set Padding 14
Set Framerate 8
Set TypingSpeed 70ms
Env LANG "C.UTF-8"

Type "poolguard demo --speed 2"
Enter
Wait+Screen /23 pools/
Sleep 4s
Type "/workers-1"
Enter
Sleep 2s
Type "u"
Wait+Screen /level with/
Sleep 1.5s
Enter
Sleep 2s
Enter
Wait+Screen /FAILED/
Sleep 3s
Type "a"
Sleep 500ms
Enter
Sleep 3s
Enter
Type "workers-1"
Sleep 500ms
Enter
Wait+Screen@60s /restored to/
Sleep 4s
