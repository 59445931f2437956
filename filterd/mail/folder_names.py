"""The names that mail programs and providers give their standard folders.

Letter case, spaces and hyphens do not count. A name that means junk at one provider and deleted mail at
another, such as 垃圾箱, stands under TRASH, where a mistake teaches nothing.
"""

JUNK = """
    junk, junk mail, junk email, junk emails, spam, spams, spam mail, bulk, bulk mail, quarantine,
    spamverdacht, unerwünscht, unerwünschte werbung, ist werbung,
    courrier indésirable, courriers indésirables, indésirable, indésirables, pourriel, pourriels,
    correo no deseado, no deseado, correo basura, correu brossa, correo lixo, zabor-posta,
    posta indesiderata, indesiderata, indesiderato, lixo eletrônico, lixo eletrónico, lixo electrónico,
    e-mail de lixo, correio não solicitado, correio eletrónico não solicitado, indesejado,
    ongewenste e-mail, ongewenst, ongewenste berichten, ongewenste post,
    skräppost, skräp, søppelpost, søppel-e-post, useriøs e-post, uønsket, uønsket e-post, uønsket mail,
    uønsket post, roskaposti, roskapostit, ruslpóstur, rämpspost, rämps, mēstules, nevēlamais e-pasts,
    šlamštas, brukalas, nepageidaujamas el. paštas, wiadomości-śmieci, niechciane, niechciana poczta,
    nevyžádaná pošta, nevyžádaná, nevyžádané, nevyžiadaná pošta, levélszemét, kéretlen,
    e-mail nedorit, mesaje nedorite, nesolicitate, neželena pošta, neželena e-pošta, vsiljena pošta,
    neželjena pošta, neželjena e-pošta, bezvrijedna e-pošta, нежељена пошта, нежељена е-пошта,
    спам, нежелательная почта, нежелательные, небажана пошта, нежелана поща, нежелана електронна поща,
    ανεπιθύμητα, ανεπιθύμητη αλληλογραφία, gereksiz, gereksiz e-posta, önemsiz, önemsiz e-posta,
    istenmeyen, istenmeyen e-posta, דואר זבל, ספאם, البريد العشوائي, غير هام, بريد إلكتروني غير هام,
    البريد الإلكتروني غير الهام, الرسائل غير المرغوب فيها, هرزنامه, स्पैम, जंक, जंक ईमेल,
    อีเมลขยะ, จดหมายขยะ, เมลขยะ, สแปม, thư rác, email rác, email sampah, e-mel remeh,
    垃圾邮件, 垃圾邮件箱, 垃圾邮件夹, 垃圾电子邮件, 病毒邮件, 病毒文件夹, 垃圾郵件, 垃圾郵件匣, 垃圾電郵,
    垃圾信件, 垃圾信件匣, 迷惑メール, 迷惑メールフォルダ, スパム, 스팸, 스팸함, 스팸메일함, 스팸편지함,
    정크, 정크 메일"""

TRASH = """
    trash, bin, wastebasket, recycle bin, deleted, deleted items, deleted messages, deleted mail, expunged,
    papierkorb, gelöscht, gelöschte elemente, gelöschte objekte, gelöschte nachrichten,
    corbeille, éléments supprimés, messages supprimés, papelera, elementos eliminados, eliminados,
    paperera, elements suprimits, papeleira, zakarrontzia, cestino, posta eliminata, elementi eliminati,
    lixeira, lixo, reciclagem, itens excluídos, itens eliminados, prullenbak, prullenmand,
    verwijderde items, papperskorg, papperskorgen, borttaget, borttagna objekt, borttagna meddelanden,
    papirkurv, slettet post, slettede elementer, roskakori, poistetut, rusl, prügikast, kustutatud,
    miskaste, izdzēstie vienumi, šiukšlinė, šiukšliadėžė, panaikinti elementai, kosz, elementy usunięte,
    koš, odstraněná pošta, kôš, odstránené položky, kuka, lomtár, törölt elemek, coș de gunoi,
    coş de gunoi, elemente șterse, smeti, izbrisano, smeće, otpad, izbrisane stavke, отпад, смеће,
    корзина, удаленные, удалённые, кошик, смітник, видалені, кошче, изтрити, изтрити елементи,
    κάδος, κάδος απορριμμάτων, απορρίμματα, διαγραμμένα, çöp, çöp kutusu, silinmiş öğeler,
    אשפה, פריטים שנמחקו, المهملات, سلة المهملات, العناصر المحذوفة, سطل زباله, ट्रैश, हटाए गए आइटम,
    ถังขยะ, รายการที่ถูกลบ, thùng rác, các mục đã xóa, sampah, tong sampah, item terhapus,
    已删除, 已删除邮件, 已删除的邮件, 已删除项目, 已删邮件, 垃圾箱, 垃圾桶, 废件箱, 废纸篓, 回收站,
    已刪除, 已刪除郵件, 刪除的郵件, 已刪除的郵件, 回收筒, ゴミ箱, ごみ箱, 削除済みアイテム,
    휴지통, 지운 편지함"""

SENT = """
    sent, sent items, sent mail, sent messages, outbox, unsent messages,
    gesendet, gesendete elemente, gesendete objekte, gesendete nachrichten, postausgang,
    envoyés, éléments envoyés, messages envoyés, boîte d'envoi, enviados, enviadas, enviado,
    elementos enviados, bandeja de salida, itens enviados, e-mails enviados, correio enviado,
    caixa de saída, enviats, elements enviats, bidalitakoak, posta inviata, inviata, inviati,
    posta in uscita, verzonden, verzonden items, verzonden berichten, postvak uit,
    skickat, skickade, skickade objekt, skickade meddelanden, utkorg, sendt, sendt post, sendte elementer,
    udbakke, utboks, lähetetyt, saadetud, nosūtītie, nosūtītie vienumi, išsiųsti, išsiųsti laiškai,
    wysłane, elementy wysłane, odeslané, odeslaná pošta, odoslané, odoslaná pošta, elküldött,
    elküldött elemek, elküldött levelek, trimise, mesaje trimise, elemente trimise, poslano, poslato,
    poslane stavke, послато, отправленные, исходящие, надіслані, відправлені, изпратени,
    απεσταλμένα, gönderilmiş öğeler, gönderilmiş postalar, gönderilenler, giden kutusu,
    נשלח, דואר יוצא, פריטים שנשלחו, المرسل, البريد المرسل, العناصر المرسلة, ارسال شده, भेजे गए आइटम,
    ส่งแล้ว, รายการที่ถูกส่ง, đã gửi, thư đã gửi, terkirim, item terkirim,
    已发送, 已发送邮件, 已发邮件, 已发出邮件, 发件箱, 寄件備份, 寄件匣, 已傳送, 已寄出,
    送信済み, 送信済みアイテム, 送信済みメール, 送信済みトレイ, 送信トレイ, 보낸편지함, 보낸메일함"""

DRAFTS = """
    drafts, draft, templates, entwürfe, entwurf, brouillons, borradores, esborranys, zirriborroak, bozze,
    rascunhos, concepten, utkast, kladder, kladd, luonnokset, drög, mustandid, melnraksti, juodraščiai,
    kopie robocze, wersje robocze, robocze, szkice, koncepty, rozepsané, piszkozatok, ciorne, schițe,
    osnutki, skice, nacrti, нацрти, черновики, чернетки, чернови, πρόχειρα, taslaklar, טיוטות,
    المسودات, مسودات, ड्राफ़्ट, แบบร่าง, ร่างจดหมาย, thư nháp, bản nháp, draf,
    草稿, 草稿箱, 草稿夹, 草稿匣, 下書き, 임시보관함"""

ARCHIVE = """
    archive, archives, archived, all mail, archiv, alle nachrichten, tous les messages, archivo,
    archivados, arxiu, artxiboa, archivio, archivi, tutti i messaggi, arquivo, arquivos, arquivo morto,
    arquivados, todos os e-mails, archief, archieven, alle e-mail, arkiv, arkisto, arkistot, arhiiv,
    arhīvs, archyvas, archiwum, archiwa, archív, archivovat, archívum, arhivă, arhiva, arhiv,
    архив, архивы, архива, архів, вся почта, αρχειοθέτηση, αρχειοθήκη, arşiv, ארכיון, الأرشيف, أرشيف,
    بایگانی, संग्रह, เก็บถาวร, lưu trữ, arsip, arkib,
    归档, 存档, 已归档, 所有邮件, 封存, 歸檔, 所有郵件, アーカイブ, すべてのメール, 보관함, 보관, 전체보관함"""

INBOX = """
    inbox, posteingang, boîte de réception, courrier entrant, bandeja de entrada, recibidos,
    safata d'entrada, posta in arrivo, caixa de entrada, postvak in, inkorg, inkorgen, indbakke, innboks,
    saapuneet, odebrane, skrzynka odbiorcza, doručená pošta, beérkezett üzenetek, beérkező levelek,
    mesaje primite, входящие, вхідні, входящи, εισερχόμενα, gelen kutusu, דואר נכנס, البريد الوارد,
    علبة الوارد, กล่องจดหมาย, hộp thư đến, kotak masuk,
    收件箱, 收件匣, 收件夾, 受信トレイ, 受信箱, 받은편지함, 받은메일함"""

# Where people keep a filter's mistakes. Below a junk folder, these are not junk.
NOT_JUNK = "ham, learn ham, not spam, no spam, non spam, not junk, kein spam, false positive, false positives"
