# Records docs/demo.gif. With poolguard on PATH, run: vhs docs/demo.tape
Output docs/demo.gif

Set Shell bash
Set FontFamily "DejaVu Sans Mono"
Set FontSize 14
Set Width 1320
Set Height 640
Set Padding 14
Set Framerate 6
Set TypingSpeed 70ms
Env LANG "C.UTF-8"

Hide
Type "poolguard demo"
Enter
Wait+Screen /pods request/
Sleep 2s
Show
Sleep 4s

# Enter leads from the pending pods to a larger pool.
Enter
Sleep 2.5s
Enter
Wait+Screen /more nodes would do/
Sleep 2s
Enter
Sleep 1.5s
Enter
Wait+Screen /Go ahead/
Sleep 1.5s
Type "y"
Wait+Screen@30s /Took/
Sleep 2.5s

# An upgrade, after the fix for Terraform that its checks ask for.
Type ":workers-1"
Sleep 1s
Enter
Sleep 2s
Type "u"
Wait+Screen /this pool/
Sleep 1.5s
Enter
Sleep 1.5s
Enter
Wait+Screen /FAILED/
Sleep 3s
Enter
Wait+Screen /write 1 file/
Sleep 2s
Type "y"
Wait+Screen /Not checked/
Sleep 1.5s
Enter
Sleep 2.5s
Type "workers-1"
Sleep 500ms
Enter
Wait+Screen@90s /restored to/
Sleep 4s
