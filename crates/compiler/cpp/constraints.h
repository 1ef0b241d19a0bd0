// Lets inline assembly name a real device's register classes, as in "=l", though Clang compiles for
// `spir64`. That target takes any letter, but knows only `r` to be a register, and refuses an output
// that it cannot place. So "=l" becomes "=lr", of which the code generator takes the first letter.
#pragma once
#include "clang/Lex/Preprocessor.h"

struct OutputConstraints {
  clang::Preprocessor &PP;
  bool InStatement = false;
  unsigned Parentheses = 0;
  unsigned Colons = 0;

  // `Next` is the parser's own token, which it has not looked at yet.
  void see(const clang::Token &Next) {
    using namespace clang;
    if (Next.is(tok::kw_asm)) {
      InStatement = true;
      Parentheses = Colons = 0;
    } else if (InStatement && Next.is(tok::l_paren)) {
      ++Parentheses;
    } else if (InStatement && Next.is(tok::r_paren)) {
      InStatement = Parentheses-- > 1;
    } else if (InStatement && Parentheses == 1) {
      Colons += Next.is(tok::colon) + 2 * Next.is(tok::coloncolon);
      if (Colons == 1 && Next.is(tok::string_literal))
        allowRegister(const_cast<Token &>(Next));
    }
  }

  void allowRegister(clang::Token &Literal) {
    std::string Text = PP.getSpelling(Literal);
    if (!llvm::StringRef("hlqfd").contains(Text[Text.size() - 2]))
      return;
    Text.insert(Text.size() - 1, "r");
    PP.CreateString(Text, Literal, Literal.getLocation(), Literal.getLocation());
  }
};
